//! The pieces of code that have variables of their own.

use kukla_compiler::source::Span;
use kukla_compiler::syntax::ast::{Expr, ExprKind, Parameter, Program, Template};
use kukla_model::names::split_last;
use kukla_model::{Set, Str};

#[derive(Clone, Copy, Default)]
pub struct Body<'a> {
    pub owner: Owner<'a>,
    pub span: Span,
    pub parameters: &'a [Parameter],
    pub return_type: Option<&'a Expr>,
    pub statements: &'a [Expr],
}

#[derive(Clone, Copy, Default)]
pub enum Owner<'a> {
    Class {
        name: &'a Str,
        parent: Option<&'a Str>,
    },
    Define(&'a Str),
    /// A node, or the code outside any definition.
    Site,
    /// A function or a template.
    #[default]
    Callable,
    TypeAlias,
}

impl<'a> Body<'a> {
    pub fn all_in(program: &'a Program) -> impl Iterator<Item = Self> {
        let new = |owner, span, parameters, statements| Self { owner, span, parameters, return_type: None, statements };
        let classes = program.classes.iter().map(move |class| {
            let owner = Owner::Class { name: &class.name, parent: class.parent.as_ref() };
            new(owner, class.location.span, &class.parameters, &class.body)
        });
        let defines = program.defines.iter();
        let defines = defines.map(move |it| new(Owner::Define(&it.name), it.location.span, &it.parameters, &it.body));
        let nodes = program.nodes.iter().map(move |node| new(Owner::Site, node.location.span, &[], &node.body));
        let functions = program.functions.iter().map(move |function| Self {
            return_type: function.lambda.return_type.as_ref(),
            ..new(Owner::Callable, function.location.span, &function.lambda.parameters, &function.lambda.body)
        });
        let aliases = program.type_aliases.iter();
        let aliases =
            aliases.map(move |it| new(Owner::TypeAlias, it.location.span, &[], std::slice::from_ref(&it.definition)));
        let outside = new(Owner::Site, Span::default(), &[], &program.body);
        classes.chain(defines).chain(nodes).chain(functions).chain(aliases).chain([outside])
    }

    pub fn of_template(template: &'a Template) -> Self {
        let parameters = template.parameters.as_deref().unwrap_or_default();
        Self { parameters, statements: &template.body, ..Self::default() }
    }

    /// Of a class or a defined type.
    pub fn name(&self) -> Option<&'a Str> {
        match self.owner {
            Owner::Class { name, .. } | Owner::Define(name) => Some(name),
            _ => None,
        }
    }

    /// Where Puppet 3 looks for the names in it: its own namespace, then those that it gives to `search`.
    pub fn namespaces(&self) -> Vec<Str> {
        let own = match self.owner {
            Owner::Class { name, .. } => Some(name.as_str()),
            Owner::Define(name) => split_last(name).map(|(outer, _)| outer),
            _ => None,
        };
        let searches = self.expressions().filter(|expr| calls(expr, &["search"]));
        let searched = searches.flat_map(Expr::children).filter_map(literal_text);
        own.into_iter().chain(searched).map(|name| name.to_ascii_lowercase().into()).collect()
    }

    /// Its parameters, and each variable that it sets or gives to a lambda.
    pub fn variables(&self) -> Set<Str> {
        let bound = self.defaults_and_expressions().flat_map(bound_by);
        self.parameters.iter().map(|parameter| &parameter.name).chain(bound).cloned().collect()
    }

    /// Every expression in the parameters' defaults and in the statements.
    pub fn defaults_and_expressions(&self) -> impl Iterator<Item = &'a Expr> + use<'a> {
        let defaults = self.parameters.iter().flat_map(|parameter| &parameter.default);
        defaults.chain(self.statements).flat_map(Expr::descendants)
    }

    /// Every expression in the statements, at any depth.
    pub fn expressions(&self) -> impl Iterator<Item = &'a Expr> + use<'a> {
        self.statements.iter().flat_map(Expr::descendants)
    }
}

/// The variables that an expression sets, or gives to its lambda.
pub fn bound_by(expr: &Expr) -> Vec<&Str> {
    match &expr.kind {
        ExprKind::Assign(assign) => assign.target.descendants().filter_map(variable).collect(),
        ExprKind::Call(call) => call.lambda.iter().flat_map(|it| &it.parameters).map(|it| &it.name).collect(),
        _ => Vec::new(),
    }
}

pub fn variable(expr: &Expr) -> Option<&Str> {
    if let ExprKind::Variable(name) = &expr.kind { Some(name) } else { None }
}

/// The text of a plain string or a bare word.
pub fn literal_text(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::Word(word) => Some(word),
        ExprKind::Literal(value) => value.as_str(),
        _ => None,
    }
}

/// The items of an array, or else the expression itself.
pub fn items(expr: &Expr) -> &[Expr] {
    if let ExprKind::Array(items) = &expr.kind { items } else { std::slice::from_ref(expr) }
}

pub fn calls(expr: &Expr, functions: &[&str]) -> bool {
    matches!(&expr.kind, ExprKind::Call(call) if functions.contains(&call.name.as_str()))
}
