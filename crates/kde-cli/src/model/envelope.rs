//! The line of text that starts a saved model: its version, and the size and checksum of the rest.

use std::cmp::Ordering;

use anyhow::{Result, bail, ensure};

/// How every saved model starts, in any version.
pub(crate) const MAGIC: &str = "kde-model ";

/// The latest version. A file gets the earliest one that can hold it.
const VERSION: u64 = 4;

/// More than the first line of any version takes.
const LONGEST_LINE: usize = 256;

pub(super) fn seal(version: u64, body: &[u8]) -> Vec<u8> {
    [first_line(version, body).as_bytes(), b"\n", body].concat()
}

fn first_line(version: u64, body: &[u8]) -> String {
    format!("{MAGIC}{version} {} {:08x}", body.len(), crc32fast::hash(body))
}

/// The body of a file that starts with [`MAGIC`], if the file is as it was written.
pub(super) fn open<'a>(name: &str, file: &'a [u8]) -> Result<&'a [u8]> {
    let Some(end) = file.iter().take(LONGEST_LINE).position(|&byte| byte == b'\n') else {
        bail!("{name} is truncated or damaged: its first line does not end");
    };
    let (line, body) = (String::from_utf8_lossy(&file[..end]), &file[end + 1..]);
    let mut numbers = line.split(' ').skip(1).map(|field| field.parse::<u64>().ok());
    let version = numbers.next().flatten().unwrap_or(VERSION).max(1);
    ensure!(
        version <= VERSION,
        "{name} was saved by a newer kde, in version {version} of the format; this one reads \
         up to version {VERSION}: install a newer kde, or fit the model again"
    );
    if let Some(size) = numbers.next().flatten() {
        match (body.len() as u64).cmp(&size) {
            Ordering::Less => bail!("{name} is truncated: it has {} of {size} bytes", body.len()),
            Ordering::Greater => {
                bail!("{name} was edited or damaged: it has grown since it was saved")
            }
            Ordering::Equal => {}
        }
    }
    ensure!(
        line == first_line(version, body),
        "{name} was edited or damaged: its checksum does not match"
    );
    Ok(body)
}
