//! The log, on standard error unless `logdest` names other places.
//!
//! Puppet's levels `notice`, `info` and `debug` are `tracing`'s `info`, `debug` and `trace`.

mod destinations;

use std::fmt::{self, Write};
use std::io;

use kukla_compiler::error::Colour;
use kukla_model::settings::{LogFormat, LogLevel, Settings};
use kukla_system::terminal::printable;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::{Targets, dynamic_filter_fn};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

pub use destinations::Logdest;

use crate::output;
use destinations::Destinations;

/// Starts the log. A second call changes nothing.
pub fn start(settings: &Settings) {
    let level = match settings.log_level {
        LogLevel::Debug => Level::TRACE,
        LogLevel::Info => Level::DEBUG,
        LogLevel::Notice => Level::INFO,
        LogLevel::Warning => Level::WARN,
        LogLevel::Error => Level::ERROR,
    };
    let layer = match settings.log_format {
        LogFormat::Text => Lines(output::colour(&io::stderr())).boxed(),
        LogFormat::Json => tracing_subscriber::fmt::layer().json().flatten_event(true).with_writer(io::stderr).boxed(),
    };
    let ours = Targets::new().with_target("kukla", level);
    let console = layer.with_filter(dynamic_filter_fn(|_, _| Destinations::chosen().is_none_or(|it| it.has_console)));
    let _ =
        tracing::subscriber::set_global_default(tracing_subscriber::registry().with(console).with(Others).with(ours));
}

/// Writes to the places that `logdest` names.
struct Others;

impl<S: Subscriber> Layer<S> for Others {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if let Some(chosen) = Destinations::chosen() {
            chosen.write(*event.metadata().level(), text(event).trim_start());
        }
    }
}

/// The message and the other fields, each after a space.
fn text(event: &Event<'_>) -> String {
    let mut text = String::new();
    event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
        let _ = match field.name() {
            "message" => write!(text, " {value:?}"),
            name => write!(text, " {name}={value:?}"),
        };
    });
    text
}

/// Writes lines as Puppet does: `Notice: message`.
struct Lines(Colour);

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let (label, style) = match *event.metadata().level() {
            Level::ERROR => ("Error", "1;31"),
            Level::WARN => ("Warning", "1;33"),
            Level::INFO => ("Notice", "1"),
            Level::DEBUG => ("Info", "32"),
            Level::TRACE => ("Debug", "36"),
        };
        let text = text(event);
        let line = match self.0 {
            Colour::Ansi => format!("\x1b[{style}m{label}:\x1b[0m{}\n", printable(&text)),
            Colour::Plain => format!("{label}:{}\n", printable(&text)),
        };
        // With standard error closed there is nowhere left to complain.
        let _ = io::Write::write_all(&mut io::stderr(), line.as_bytes());
    }
}
