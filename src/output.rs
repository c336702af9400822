//! Results to standard output and faults to standard error, safe for a terminal.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use kukla_compiler::error::{Colour, Diagnostic, Severity};
use kukla_model::settings::Color;
use kukla_system::terminal::printable;

static WANTS_COLOUR: AtomicBool = AtomicBool::new(true);

pub fn set_colour(setting: Color) {
    WANTS_COLOUR.store(setting == Color::Ansi, Ordering::Relaxed);
}

/// Whether what is written to a stream may have colour.
pub fn colour(stream: &impl IsTerminal) -> Colour {
    let is_wanted = WANTS_COLOUR.load(Ordering::Relaxed) && std::env::var_os("NO_COLOR").is_none_or(|v| v.is_empty());
    if is_wanted && stream.is_terminal() { Colour::Ansi } else { Colour::Plain }
}

/// Writes a result and a line end. A pipe gets the text exactly; a terminal gets no control characters.
pub fn print(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    let text = if stdout.is_terminal() { printable(text) } else { text.into() };
    stdout.write_all(text.as_bytes())?;
    stdout.write_all(b"\n")
}

#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub enum Tint {
    Plain,
    Bold,
    Green,
    Red,
    Yellow,
}

/// Writes lines of a result, in colour where that is wanted.
pub fn print_tinted(lines: &[(Tint, String)]) -> io::Result<()> {
    let has_colour = colour(&io::stdout()) == Colour::Ansi;
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    for (tint, line) in lines {
        let code = match tint {
            Tint::Plain => 0,
            Tint::Bold => 1,
            Tint::Red => 31,
            Tint::Green => 32,
            Tint::Yellow => 33,
        };
        let line = printable(line);
        if has_colour { writeln!(stdout, "\x1b[{code}m{line}\x1b[0m")? } else { writeln!(stdout, "{line}")? }
    }
    stdout.flush()
}

/// Shows an error or a warning with its source lines.
pub fn diagnose(diagnostic: &Diagnostic, severity: Severity) {
    let mut safe = diagnostic.clone();
    let labels = safe.related.iter_mut().map(|(_, label)| label);
    for text in [&mut safe.message].into_iter().chain(&mut safe.notes).chain(&mut safe.help).chain(labels) {
        *text = printable(text).into_owned();
    }
    // With standard error closed there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{}", safe.render(severity, colour(&io::stderr())));
}

/// Shows why a command failed. A reader that closed its pipe has what it wanted, and is told nothing.
pub fn fail(error: &anyhow::Error) -> ExitCode {
    if let Some(error) = error.downcast_ref::<kukla_compiler::Error>() {
        diagnose(error, Severity::Error);
    } else if !is_closed_pipe(error) {
        diagnose(&Diagnostic { message: format!("{error:#}"), ..Diagnostic::default() }, Severity::Error);
    }
    ExitCode::FAILURE
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let direct = error.chain().next();
    let kind = direct.and_then(|error| error.downcast_ref::<io::Error>()).map(io::Error::kind);
    kind.or_else(|| direct?.downcast_ref::<serde_json::Error>()?.io_error_kind()) == Some(ErrorKind::BrokenPipe)
}
