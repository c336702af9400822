//! What a whole program needs in order to write the rest of its surroundings in Ruby.

use super::Rows;
use crate::interpreter::eval::unsure;
use crate::interpreter::value::{Object, Val};

pub const FUNCTIONS: Rows = &[
    ("kukla_ask", 2, |c| {
        c.sure(c.vm.is_program().then_some(()))?;
        let (question, subject) = (c.name(0)?, c.vm.export(c.argument(1)?)?);
        let answer = c.vm.with_host(|host| host.tell_program(&question, &subject)).map_err(unsure)?;
        Ok(c.vm.import(&answer, false))
    }),
    // For a log, where the words need not be Ruby's own.
    ("kukla_message", 1, |c| match c.sure(c.optional(0).filter(|_| c.vm.is_program()))? {
        Val::Object(Object::Exception(exception)) => c.give(exception.message.clone()),
        other => c.vm.send(other, "message", &[], c.frame),
    }),
];

pub const ARRAY: Rows = &[("lazy", 0, |c| {
    c.sure(c.vm.is_program().then_some(()))?;
    c.vm.send(c.vm.constant_at("Kukla::Lazy")?, "new", &[c.this], c.frame)
})];
