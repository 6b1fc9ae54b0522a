//! The spheres that a longitude and a latitude can refer to.

use std::f64::consts::TAU;

/// A sphere, with its units of angle and of length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sphere {
    /// The Earth, with its mean radius. Angles are in degrees, and lengths in km.
    Earth,
    /// The sphere of radius 1. Angles and lengths are in radians.
    Unit,
}

impl Sphere {
    /// The radius.
    pub fn radius(self) -> f64 {
        if self == Self::Earth { 6371.0088 } else { 1.0 }
    }

    /// The angle of a whole turn.
    pub fn turn(self) -> f64 {
        if self == Self::Earth { 360.0 } else { TAU }
    }

    /// The radians in one unit of angle.
    pub fn radians(self) -> f64 {
        TAU / self.turn()
    }

    /// The length of one unit of angle along a great circle.
    pub fn arc(self) -> f64 {
        self.radius() * self.radians()
    }
}
