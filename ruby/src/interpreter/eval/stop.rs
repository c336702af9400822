//! The ways in which evaluating can end without a value.

use kukla_model::Str;
use kukla_model::regex::RegexError;

use super::{Frame, Vm};
use crate::HostError;
use crate::format::FormatError;
use crate::interpreter::Fault;
use crate::interpreter::class::Class;
use crate::interpreter::tree::Program;
use crate::interpreter::value::{Exception, Object, Val};

pub type Outcome<'a, T = Val<'a>> = Result<T, Box<Stop<'a>>>;

pub struct Stop<'a> {
    pub cause: Cause<'a>,
    /// The offset in the script of the innermost call that it passed through.
    pub at: Option<u32>,
    /// Likewise, if that was in a file that the script loaded.
    pub inner: Option<(&'a Program, u32)>,
}

pub enum Cause<'a> {
    Next(Val<'a>),
    /// On its way to the innermost loop or block.
    Break(Val<'a>),
    /// On its way from a block to the call that was given the block.
    BreakOutOf(&'a Object<'a>, Val<'a>),
    Return(&'a Frame<'a>, Val<'a>),
    /// An iterating method has no block, so its call gives an enumerator.
    NoBlock,
    Raised(Exception),
    /// An instance of a class that Ruby code has defined.
    RaisedOwn(Val<'a>),
    /// With the tag, and the value.
    Thrown(Val<'a>, Val<'a>),
    Host(HostError),
    Unsure(String),
}

/// Gives the template to Ruby. The reason completes "line 3 has ...".
#[cold]
pub fn unsure<'a>(reason: impl Into<String>) -> Box<Stop<'a>> {
    Cause::Unsure(reason.into()).into()
}

/// An exception that Ruby would certainly raise too, though in other words.
#[cold]
pub fn raise<'a>(class: Class, message: impl Into<Str>) -> Box<Stop<'a>> {
    Cause::Raised(Exception { class, message: message.into(), is_exact: false }).into()
}

/// An exception with the message that it has in Ruby.
#[cold]
pub fn exact<'a>(class: Class, message: Str) -> Box<Stop<'a>> {
    Cause::Raised(Exception { class, message, is_exact: true }).into()
}

impl<'a> Stop<'a> {
    pub fn host(error: HostError) -> Box<Self> {
        Cause::Host(error).into()
    }

    /// The path and line of `inner`.
    pub fn place(&self) -> Option<String> {
        let (Program { file, .. }, at) = self.inner?;
        Some(format!("{}:{}", file.path, 1 + file.line_ends.partition_point(|&end| end < at)))
    }
}

impl<'a> Vm<'a> {
    pub fn fault(&self, stop: Stop<'a>) -> Fault {
        match stop.cause {
            Cause::RaisedOwn(exception) => {
                match self.send(exception, "message", &[], self.bare_frame()).and_then(|message| self.text(message)) {
                    Ok(message) => Fault::Raised { message: message.into(), is_exact: true },
                    Err(_) => Fault::NeedsRuby("an exception whose message cannot be made".into()),
                }
            }
            Cause::Raised(Exception { message, is_exact, .. }) => Fault::Raised { message: message.into(), is_exact },
            Cause::Host(error) => Fault::Host(error),
            Cause::Unsure(reason) => Fault::NeedsRuby(reason),
            _ => Fault::NeedsRuby("a jump that has nowhere to land".into()),
        }
    }
}

impl<'a> From<Cause<'a>> for Box<Stop<'a>> {
    fn from(cause: Cause<'a>) -> Self {
        Box::new(Stop { cause, at: None, inner: None })
    }
}

/// These errors may quote data, so the reasons do not repeat them.
impl From<FormatError> for Box<Stop<'_>> {
    fn from(_: FormatError) -> Self {
        unsure("a value or a format that cannot be converted in process")
    }
}

impl From<RegexError> for Box<Stop<'_>> {
    fn from(_: RegexError) -> Self {
        unsure("a pattern that cannot be matched in process")
    }
}
