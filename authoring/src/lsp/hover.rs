//! What is shown of a symbol, as Markdown.

use itertools::Itertools;
use kukla_compiler::functions::builtins;
use kukla_compiler::source::{place, relative};
use kukla_compiler::types::Type;
use kukla_model::{Str, schema};

use super::comments::{Documentation, code};
use super::ruby;
use super::symbols::{Owner, Place, Resolver, Symbol};

/// How many of the places that set a key are listed.
const MAX_PLACES: usize = 10;
/// How much of a type alias is shown.
const MAX_LINES: usize = 40;

impl Resolver<'_> {
    /// Data may be secret, so only its places are shown.
    pub fn hover(&self, symbol: &Symbol) -> Option<String> {
        let settings = self.settings_of(symbol);
        let root = self.environment.root();
        let mut places = settings.iter().take(MAX_PLACES).map(|it| format!("- `{}`", place(&it.location(), root)));
        let mut in_data = places.join("\n");
        if settings.len() > MAX_PLACES {
            in_data += &format!("\n- {} more", settings.len() - MAX_PLACES);
        }
        let in_data = (!settings.is_empty()).then(|| format!("Set in Hiera:\n{in_data}"));
        paragraphs(self.describe(symbol).into_iter().chain(in_data))
    }

    pub fn describe(&self, symbol: &Symbol) -> Option<String> {
        match (symbol, self.definition(symbol)) {
            (Symbol::Variable(owner, name), _) => self.describe_variable(symbol, owner, name),
            (Symbol::File(path), Some(file)) => {
                let name = format!("`{}`", relative(&path.to_string_lossy(), self.environment.root()));
                let parameters = parameter_list(&file).map(|list| code(&format!("|{list}|")));
                paragraphs([name].into_iter().chain(parameters))
            }
            (Symbol::Function(name), Some(function)) if function.is_ruby() => ruby_function(name, &function),
            (Symbol::ResourceType(name) | Symbol::DataType(name), Some(it)) if it.is_ruby() => ruby_type(name, &it),
            (Symbol::DataType(_), Some(alias)) => {
                let source = &alias.outline.source;
                let rest = source.text.get(source.line_span(alias.location().line()).start as usize..)?;
                let mut lines = rest.trim().lines().enumerate().take(MAX_LINES);
                let own = lines.take_while_ref(|(index, line)| *index == 0 || line.starts_with([' ', '\t', ']', '}']));
                paragraphs([code(&own.map(|(_, line)| line).join("\n")), comment(&alias)])
            }
            (_, Some(definition)) => paragraphs([code(&signature(&definition)), comment(&definition)]),
            (_, None) => self.describe_builtin(symbol),
        }
    }

    fn describe_builtin(&self, symbol: &Symbol) -> Option<String> {
        let dialect = self.environment.dialect();
        match symbol {
            Symbol::Function(name) => {
                let builtin = builtins(dialect).get(name.as_str())?;
                let signatures = builtin.signatures().iter().map(|signature| format!("{name}{signature}")).join("\n");
                let example = builtin.example.map(|(example, _)| format!("Example:\n{}", code(example)));
                paragraphs([code(&signatures), builtin.summary.into()].into_iter().chain(example))
            }
            Symbol::ResourceType(name) => {
                let schema = schema::builtin(name, dialect)?;
                paragraphs([
                    format!("The built-in resource type `{name}`. Its title stands for `{}`.", schema.namevar()),
                    names("Properties", &schema.properties),
                    names("Parameters", &schema.parameters),
                ])
            }
            Symbol::DataType(name) => Some(format!("The built-in data type `{}`.", Type::builtin(name)?.name())),
            _ => None,
        }
    }

    fn describe_variable(&self, symbol: &Symbol, owner: &Owner, name: &str) -> Option<String> {
        let Some(declaration) = self.declarations(symbol).into_iter().next() else {
            return self.describe_builtin_attribute(owner, name);
        };
        let Place { outline, span, .. } = &declaration;
        if declaration.is_ruby() {
            return paragraphs([format!("`{name}`"), ruby_documentation(&declaration)]);
        }
        let Some(parameter) = declaration.scope().parameters.iter().find(|it| it.name == name) else {
            let line = outline.text(outline.source.line_span(outline.source.line(span.start)));
            return paragraphs([code(line.trim()), comment(&declaration)]);
        };
        let head = outline.mentions.iter().find(|it| it.declares && it.scope == declaration.scope);
        let documented = head.and_then(|it| Documentation::above(&outline.source, it.span.start).parameter(name));
        let is_on_own_line =
            head.is_none_or(|it| outline.source.line(it.span.start) != outline.source.line(span.start));
        let text = documented.or_else(|| is_on_own_line.then(|| comment(&declaration)));
        paragraphs([code(outline.text(parameter.span))].into_iter().chain(text))
    }

    fn describe_builtin_attribute(&self, owner: &Owner, name: &str) -> Option<String> {
        let Owner::ResourceType(type_name) = owner else { return None };
        if schema::is_metaparameter(name) {
            return Some(format!("`{name}` is a metaparameter, which every resource takes."));
        }
        let schema = schema::builtin(type_name, self.environment.dialect()).filter(|it| it.accepts(name))?;
        Some(match schema.properties.contains(name) {
            true => format!("`{name}` is a property of `{type_name}`: a state that the agent enforces."),
            false if name == schema.namevar() => {
                format!("`{name}` names a `{type_name}`, and is its title by default.")
            }
            false => format!("`{name}` is a parameter of `{type_name}`: it steers how the agent manages one."),
        })
    }
}

fn signature(definition: &Place) -> String {
    let scope = definition.scope();
    let parameters = parameter_list(definition).map(|list| format!("({list})"));
    let parent = scope.parent_class.as_ref().map(|parent| format!("inherits {parent}"));
    let returned = definition.outline.text(scope.return_type).to_owned();
    let parts = [format!("{} {}", scope.keyword, scope.name)].into_iter().chain(parameters).chain(parent);
    parts.chain([returned]).join(" ").trim().into()
}

fn parameter_list(place: &Place) -> Option<String> {
    let parameters = &place.scope().parameters;
    let line = |span| {
        format!(
            "  {},\n",
            pattern!(r"\b +\$| +=")
                .replace_all(place.outline.text(span), |it: &regex::Captures| format!(" {}", it[0].trim_start()))
        )
    };
    (!parameters.is_empty()).then(|| format!("\n{}", parameters.iter().map(|it| line(it.span)).join("")))
}

fn comment(place: &Place) -> String {
    Documentation::above(&place.outline.source, place.span.start).markdown()
}

fn ruby_documentation(place: &Place) -> String {
    match ruby::description(&place.outline.source.text, place.span.start) {
        Some(text) => Documentation::of_text(text).markdown(),
        None => comment(place),
    }
}

fn ruby_function(name: &str, function: &Place) -> Option<String> {
    let source = &function.outline.source;
    let dispatches = ruby::dispatches(&source.text);
    let signatures = dispatches.iter().map(|(_, parameters)| format!("{name}({parameters})")).join("\n");
    let head = code(if dispatches.is_empty() { name } else { &signatures });
    let more = dispatches.iter().map(|(offset, _)| Documentation::above(source, *offset).markdown());
    paragraphs([head, ruby_documentation(function)].into_iter().chain(more))
}

fn ruby_type(name: &str, definition: &Place) -> Option<String> {
    let attributes = ruby::attributes(&definition.outline.source.text).into_iter().map(|(name, _)| name.into());
    paragraphs([code(name), ruby_documentation(definition), names("Attributes", &attributes.collect_vec())])
}

fn names<'a>(title: &str, names: impl IntoIterator<Item = &'a Str>) -> String {
    let list = names.into_iter().map(|name| format!("`{name}`")).join(", ");
    if list.is_empty() { list } else { format!("{title}: {list}") }
}

fn paragraphs(parts: impl IntoIterator<Item = String>) -> Option<String> {
    Some(parts.into_iter().filter(|part| !part.is_empty()).join("\n\n")).filter(|text| !text.is_empty())
}
