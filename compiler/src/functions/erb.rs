//! ERB templates.

use std::sync::Arc;

use kukla_model::{Str, Value};

use super::{Builtin, Call, Signatures};
use crate::Result;
use crate::bridge::Erb;
use crate::eval::Category;
use crate::loader::Environment;

pub(super) static TEMPLATE: Builtin = Builtin {
    name: "template",
    signatures: Signatures::new(&["String $path, String *$more"]),
    summary: "Renders ERB templates of modules, as in `ntp/ntp.conf.erb`, in the calling scope, and joins the results.",
    example: ("if false { template('motd/motd.erb') }", "undef"),
    run: |call| render_each(call, Erb::from_file),
};

pub(super) static INLINE_TEMPLATE: Builtin = Builtin {
    name: "inline_template",
    signatures: Signatures::new(&["String *$templates"]),
    summary: "Renders texts as ERB templates in the calling scope, and joins the results.",
    example: ("$a = 1\ninline_template('<%= @a + 1 %>')", "'2'"),
    run: |call| render_each(call, Erb::inline),
};

fn render_each(call: &mut Call, load: fn(&Environment, &str) -> Result<Arc<Erb>>) -> Result<Value> {
    let mut joined = Str::new();
    for index in 0..call.arguments.len() {
        let erb = load(call.evaluator.environment(), call.str(index)?)?;
        let site = call.evaluator.call_site();
        let text = call.evaluator.timed(Category::Template, erb.name(), |evaluator| erb.render(evaluator));
        let text = text.map_err(|error| error.through(|| format!("in the template rendered at {site}")))?;
        joined = if joined.is_empty() { text } else { joined + text };
    }
    Ok(joined.into())
}
