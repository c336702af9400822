//! A request that is turned down for a reason that its sender may be told, unlike a fault of the master's.

use axum::http::StatusCode;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub status: StatusCode,
    pub message: String,
}

/// Returns a [`Refusal`] with the named status and a formatted message.
#[macro_export]
macro_rules! refuse {
    ($status:ident, $($message:tt)*) => { return Err($crate::refusal!($status, $($message)*)) };
}

/// A [`Refusal`] as an `anyhow::Error`.
#[macro_export]
macro_rules! refusal {
    ($status:ident, $($message:tt)*) => {
        anyhow::Error::new($crate::refusal::Refusal {
            status: axum::http::StatusCode::$status,
            message: format!($($message)*),
        })
    };
}
