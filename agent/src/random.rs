//! Chance, for spreading load.

/// An evenly distributed number from 0 up to 1.
pub fn fraction() -> f64 {
    let [a, b, c, d, ..] = uuid::Uuid::new_v4().into_bytes();
    f64::from(u32::from_le_bytes([a, b, c, d])) / (f64::from(u32::MAX) + 1.0)
}
