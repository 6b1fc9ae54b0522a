//! A file that takes another's place whole, in a step that can be undone.
//!
//! Everything that can fail for want of room happens before any file is replaced. The draft has no
//! name while it is written, where the system allows, so a killed command leaves nothing behind.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use tempfile::{Builder, TempPath};

pub(super) struct Draft {
    pub(super) file: AtomicWriteFile,
    staged: Staged,
}

/// A draft's temporary name, in its target's folder. It is short, so it fits wherever the target's
/// name does.
pub(super) struct Staged {
    temporary: TempPath,
    target: PathBuf,
}

/// A replacement that was made. Dropping this keeps it.
pub(super) struct Replaced {
    target: PathBuf,
    old: Option<TempPath>,
}

impl Draft {
    /// The target is an absolute path, with no link left to follow.
    pub(super) fn open(target: &Path) -> io::Result<Self> {
        let (file, temporary) = beside(target, |path| AtomicWriteFile::open(path))?;
        if let Ok(old) = fs::metadata(target) {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away, but anyone may pass it to a group of their own.
                _ = fchown(file.as_file(), Some(old.uid()), None);
                _ = fchown(file.as_file(), None, Some(old.gid()));
            }
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { file, staged: Staged { temporary, target: target.to_owned() } })
    }

    /// Writes the draft through to the disk, under its temporary name.
    pub(super) fn finish(self) -> io::Result<Staged> {
        self.file.commit().map(|()| self.staged)
    }
}

impl Staged {
    /// `may_undo` keeps the old file under a second name, for [`Replaced::undo`].
    pub(super) fn replace(self, may_undo: bool) -> io::Result<Replaced> {
        let Self { temporary, target } = self;
        // Some file systems have no hard links.
        let keep = |path: &Path| {
            fs::hard_link(&target, path).or_else(|_| fs::copy(&target, path).map(drop))
        };
        let old = (may_undo && target.exists()).then(|| beside(&target, keep)).transpose()?;
        temporary.persist(&target)?;
        // The new name is then safe from a power cut, on systems that can sync a folder.
        _ = target.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(Replaced { target, old: old.map(|((), path)| path) })
    }
}

impl Replaced {
    /// Puts the old file back. If even that fails, it stays under its second name.
    pub(super) fn undo(self) {
        match self.old.map(|old| old.persist(&self.target)) {
            None => _ = fs::remove_file(&self.target),
            Some(Err(failure)) => _ = failure.path.keep(),
            Some(Ok(())) => {}
        }
    }
}

fn beside<T>(target: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, TempPath)> {
    let folder = target.parent().unwrap_or(target);
    Ok(Builder::new().prefix(".kde-").rand_bytes(12).make_in(folder, make)?.into_parts())
}
