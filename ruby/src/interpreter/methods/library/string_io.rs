//! `StringIO`, as a buffer that is written from start to end and then read.

use std::cell::{Cell, RefCell};

use super::{ANY, Call, Instance, Rows};
use crate::interpreter::eval::Outcome;
use crate::interpreter::value::Val;

#[derive(Default)]
pub struct StringIo {
    text: RefCell<String>,
    is_rewound: Cell<bool>,
    /// Code holds the buffer's own string, in which a later write would show.
    is_shown: Cell<bool>,
}

pub const FUNCTIONS: Rows = &[
    ("StringIO.new", 0, |c| c.give(Instance::StringIo(StringIo::default()))),
    ("StringIO.open", 0, |c| {
        let block = c.sure(c.block)?;
        c.took_block.set(true);
        c.vm.call_block(block, &[c.vm.make(Instance::StringIo(StringIo::default()))], c.frame)
    }),
];

pub const STRING_IO: Rows = &[
    ("<<", 1, |c| write(c, &c.vm.text(c.argument(0)?)?).map(|_| c.this)),
    ("write", 1, |c| write(c, &c.vm.text(c.argument(0)?)?)),
    ("print", 1, |c| c.like("write").map(|_| Val::Nil)),
    ("puts", ANY, |c| if c.arguments.is_empty() { write(c, "\n").map(|_| Val::Nil) } else { puts(c, c.arguments) }),
    ("rewind", 0, |c| {
        this(c)?.is_rewound.set(true);
        Ok(Val::Int(0))
    }),
    ("read", 0, |c| {
        c.require(this(c)?.is_rewound.take() && !this(c)?.is_shown.get())?;
        c.give(this(c)?.text.borrow().as_str())
    }),
    ("string", 0, |c| {
        c.require(!this(c)?.is_shown.replace(true))?;
        c.give(this(c)?.text.borrow().as_str())
    }),
];

fn this<'a>(c: &Call<'a, '_>) -> Outcome<'a, &'a StringIo> {
    if let Some(Instance::StringIo(buffer)) = c.this.as_library() { Ok(buffer) } else { Err(c.odd()) }
}

fn write<'a>(c: &Call<'a, '_>, text: &str) -> Outcome<'a> {
    let buffer = this(c)?;
    c.require(!buffer.is_rewound.get() && !buffer.is_shown.get())?;
    c.vm.reserve(text.len() / 16)?;
    buffer.text.borrow_mut().push_str(text);
    c.give(text.len())
}

/// Rubies differ on an empty array.
fn puts<'a>(c: &Call<'a, '_>, lines: &[Val<'a>]) -> Outcome<'a> {
    c.require(!lines.is_empty())?;
    for &line in lines {
        if let Val::Array(list) = line {
            c.vm.nested(|| puts(c, &c.vm.snapshot(list)))?;
        } else {
            let text = c.vm.text(line)?;
            write(c, &if text.ends_with('\n') { text } else { text + "\n" })?;
        }
    }
    Ok(Val::Nil)
}
