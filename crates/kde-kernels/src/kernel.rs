//! The choice of kernel, and its name.

use std::{fmt, str::FromStr};

use crate::{KernelError, Profile, UnitKernel};

/// A radial kernel's shape: a profile of `r = |y| / s`, for a bandwidth `s`.
///
/// The bandwidth is the Gaussian's standard deviation and a compact kernel's radius.
/// [`in_dimension`](Self::in_dimension) turns the shape into a density.
///
/// ```
/// use kde_kernels::Kernel;
///
/// let kernel: Kernel = "Epanechnikov".parse()?;
/// assert!(kernel.is_compact());
/// assert_eq!(kernel.to_string(), "epanechnikov");
/// # Ok::<(), kde_kernels::KernelError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Kernel {
    /// `exp(-r^2 / 2)`.
    #[default]
    Gaussian,
    /// `1` up to and including `r = 1`. Also parsed from `tophat`.
    Uniform,
    /// `1 - r` up to `r = 1`. Also parsed from `linear`.
    Triangular,
    /// `1 - r^2` up to `r = 1`.
    Epanechnikov,
    /// `(1 + r^2)^(-(d + 1) / 2)` in `d` dimensions.
    Cauchy,
    /// `(1 - r^2)^2` up to `r = 1`.
    Biweight,
    /// `(1 - r^2)^3` up to `r = 1`.
    Triweight,
    /// `cos(pi r / 2)` up to `r = 1`.
    Cosine,
    /// `exp(-r)`.
    Exponential,
    /// A profile of your own. It cannot be parsed or serialised.
    Custom(Profile),
}

impl Kernel {
    /// Every kernel but [`Custom`](Self::Custom).
    pub const BUILT_IN: [Kernel; 9] = [
        Self::Gaussian,
        Self::Uniform,
        Self::Triangular,
        Self::Epanechnikov,
        Self::Cauchy,
        Self::Biweight,
        Self::Triweight,
        Self::Cosine,
        Self::Exponential,
    ];

    /// A built-in kernel's name in lower case, or the name given to a custom profile.
    pub fn name(&self) -> &str {
        match self {
            Self::Gaussian => "gaussian",
            Self::Uniform => "uniform",
            Self::Triangular => "triangular",
            Self::Epanechnikov => "epanechnikov",
            Self::Cauchy => "cauchy",
            Self::Biweight => "biweight",
            Self::Triweight => "triweight",
            Self::Cosine => "cosine",
            Self::Exponential => "exponential",
            Self::Custom(profile) => profile.name(),
        }
    }

    /// Whether the kernel is zero past `r = 1`.
    pub fn is_compact(&self) -> bool {
        match self {
            Self::Gaussian | Self::Cauchy | Self::Exponential => false,
            Self::Uniform
            | Self::Triangular
            | Self::Epanechnikov
            | Self::Biweight
            | Self::Triweight
            | Self::Cosine => true,
            Self::Custom(profile) => profile.is_compact(),
        }
    }

    /// The kernel with bandwidth 1, normalised in `d` dimensions.
    ///
    /// A built-in kernel has closed forms. A custom one is checked and integrated here, so keep
    /// the result, which is cheap to clone.
    ///
    /// # Errors
    ///
    /// If `d` is 0, or a custom profile breaks one of the rules of [`Profile`].
    pub fn in_dimension(&self, d: usize) -> Result<UnitKernel, KernelError> {
        UnitKernel::new(self, d)
    }
}

impl From<Profile> for Kernel {
    fn from(profile: Profile) -> Self {
        Self::Custom(profile)
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Kernel {
    type Err = KernelError;

    fn from_str(name: &str) -> Result<Self, KernelError> {
        match name.to_ascii_lowercase().as_str() {
            "tophat" => Ok(Self::Uniform),
            "linear" => Ok(Self::Triangular),
            lower_case => Self::BUILT_IN
                .into_iter()
                .find(|kernel| kernel.name() == lower_case)
                .ok_or_else(|| KernelError::UnknownName { name: name.to_owned() }),
        }
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Kernel {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Custom(_) => Err(serde::ser::Error::custom(format_args!(
                "the custom kernel {:?} is code and cannot be saved: only built-in kernels can",
                self.name()
            ))),
            _ => serializer.serialize_str(self.name()),
        }
    }
}

#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for Kernel {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
