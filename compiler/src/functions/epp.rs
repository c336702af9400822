//! EPP templates.

use std::sync::Arc;

use kukla_model::Str;

use super::prelude::*;
use crate::issue::{Issue, Sought};
use crate::memo_table;
use crate::resolve::Template;
use crate::source::Source;
use crate::syntax::parse_template;

builtins!(
    /// Renders a template of a module, as in `ntp/ntp.conf.epp`. It sees only its arguments and global variables.
    #[example("if false { epp('motd/motd.epp', { owner => 'ops' }) }", "undef")]
    fn epp(evaluator: &mut Evaluator, path: &str, arguments: Option<&Hash>) -> Result<Value> {
        let environment = evaluator.environment();
        let template = environment.memo::<Files>(path, || {
            let is_whole = path.ends_with(".epp") || path.starts_with('/') && environment.exists(path);
            let name = if is_whole { path.into() } else { format!("{path}.epp") };
            let source = environment.find_template(&name).map(|path| environment.read(path)).transpose()?.flatten();
            let issue = || Issue::NotFound(Sought::Template, name.as_str().into());
            load(
                environment,
                source.ok_or_else(|| Error::new(format!("template '{name}' was not found")).because(issue()))?,
            )
        })?;
        let rendered = evaluator.render_template(&template, well_named(arguments.unwrap_or(&Hash::default()))?);
        rendered.map_err(|error| from_template(error, evaluator))
    }

    /// Renders text as a template, which sees the caller's variables.
    #[example("inline_epp('<%= $a + 1 %>', { a => 1 })", "'2'")]
    fn inline_epp(evaluator: &mut Evaluator, template: &str, arguments: Option<&Hash>) -> Result<Value> {
        let parse = || load(evaluator.environment(), Source::new("inline_epp", template));
        let template = evaluator.environment().memo::<Inline>(template, parse);
        let template = template.map_err(|error| from_template(error, evaluator))?;
        let rendered = evaluator.render_inline(&template, well_named(arguments.unwrap_or(&Hash::default()))?);
        rendered.map_err(|error| from_template(error, evaluator))
    }
);

memo_table!(Files: Str => Arc<Template>);
memo_table!(Inline: Str => Arc<Template>);

fn load(environment: &Environment, source: Arc<Source>) -> Result<Arc<Template>> {
    Ok(Arc::new(environment.resolver().template(&parse_template(source)?)))
}

fn well_named(arguments: &Hash) -> Result<&Hash> {
    let is_word =
        |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if let Some(name) = arguments.keys().find(|name| !name.as_str().is_some_and(is_word)) {
        bail!("{name:?} cannot be the name of a template's argument");
    }
    Ok(arguments)
}

fn from_template(error: Error, evaluator: &Evaluator) -> Error {
    error.through(|| format!("in the template rendered at {}", evaluator.call_site()))
}
