//! EPP templates.

use std::sync::Arc;

use kukla_model::{Hash, Str, Value};

use super::{Builtin, Call, Signatures};
use crate::source::Source;
use crate::syntax::ast::Template;
use crate::syntax::parse_template;
use crate::{Error, Result, bail, memo_table};

memo_table!(Files: Str => Arc<Template>);
memo_table!(Inline: Str => Arc<Template>);

pub(super) static EPP: Builtin = Builtin {
    name: "epp",
    signatures: Signatures::new(&["String $path, Hash $arguments?"]),
    summary: "Renders a template of a module, as in `ntp/ntp.conf.epp`. It sees only its arguments and global variables.",
    example: ("if false { epp('motd/motd.epp', { owner => 'ops' }) }", "undef"),
    run: |call| {
        let environment = call.evaluator.environment();
        let name = call.str(0)?;
        let template = environment.memo::<Files>(name, || {
            let is_whole = name.ends_with(".epp") || name.starts_with('/') && environment.exists(name);
            let name = if is_whole { name.into() } else { format!("{name}.epp") };
            let source = environment.find_template(&name).map(|path| environment.read(path)).transpose()?.flatten();
            parse_template(source.ok_or_else(|| Error::new(format!("template '{name}' was not found")))?).map(Arc::new)
        })?;
        let arguments = arguments(call)?;
        let rendered = call.evaluator.render_template(&template, &arguments);
        rendered.map_err(|error| from_template(error, call))
    },
};

pub(super) static INLINE_EPP: Builtin = Builtin {
    name: "inline_epp",
    signatures: Signatures::new(&["String $template, Hash $arguments?"]),
    summary: "Renders text as a template, which sees the caller's variables.",
    example: ("inline_epp('<%= $a + 1 %>', { a => 1 })", "'2'"),
    run: |call| {
        let text = call.str(0)?;
        let parse = || parse_template(Source::new("inline_epp", text)).map(Arc::new);
        let template = call.evaluator.environment().memo::<Inline>(text, parse);
        let arguments = arguments(call)?;
        let rendered = template.and_then(|template| call.evaluator.render_inline(&template, &arguments));
        rendered.map_err(|error| from_template(error, call))
    },
};

fn arguments(call: &mut Call) -> Result<Arc<Hash>> {
    let Value::Hash(arguments) = call.take(1) else { return Ok(Arc::default()) };
    let is_word =
        |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if let Some(name) = arguments.keys().find(|name| !name.as_str().is_some_and(is_word)) {
        bail!("{name:?} cannot be the name of a template's argument");
    }
    Ok(arguments)
}

fn from_template(error: Error, call: &Call) -> Error {
    error.through(|| format!("in the template rendered at {}", call.evaluator.call_site()))
}
