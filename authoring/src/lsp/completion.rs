//! The names that could stand at the cursor.
//!
//! A letter is put there, so that even an empty place is a mention, whose role says what belongs in it.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use kukla_compiler::functions::builtins;
use kukla_compiler::loader::Module;
use kukla_compiler::source::{Source, Span};
use kukla_compiler::types::Type;
use kukla_model::catalog::capitalize_segments;
use kukla_model::names::{split_last, unrooted};
use kukla_model::settings::Dialect;
use kukla_model::{Str, schema};
use lsp_types::CompletionItemKind as Kind;

use super::outline::{Holder, KEYWORDS, Mention, Outline, Role};
use super::symbols::{Owner, Place, Resolver, Symbol, lower};

const GLOBALS: [&str; 5] = ["environment", "facts", "server_facts", "settings", "trusted"];
const OF_DEFINITIONS: [&str; 4] = ["caller_module_name", "module_name", "name", "title"];

pub struct Candidate {
    pub name: Str,
    pub kind: Kind,
    pub symbol: Option<Symbol>,
}

struct Search<'a> {
    resolver: &'a Resolver<'a>,
    /// With the letter.
    outline: &'a Arc<Outline>,
    mention: &'a Mention,
    /// What stands before the cursor, in lower case.
    typed: Str,
    found: Vec<Candidate>,
}

impl Resolver<'_> {
    /// The text to replace, and the candidates: first those that start with it, each group in the order of its use.
    pub fn complete(&self, offset: u32) -> Option<(Span, Vec<Candidate>)> {
        let (before, after) = self.file.source.text.split_at_checked(offset as usize)?;
        let outline = &Arc::new(Outline::new(Source::new(self.file.source.path.clone(), format!("{before}x{after}"))));
        let mention = outline.mention_at(offset).filter(|it| it.span.end > offset)?;
        let written = before.get(mention.span.start as usize..)?;
        let written = written.strip_prefix('$').filter(|_| mention.role == Role::Variable).unwrap_or(written);
        let written = unrooted(written);
        let mut search = Search { resolver: self, outline, mention, typed: lower(written), found: Vec::new() };
        search.run();
        let Search { typed, found, .. } = search;
        let distinct = found.into_iter().unique_by(|it| it.name.clone());
        let candidates = distinct.sorted_by_key(|it| !lower(&it.name).starts_with(&*typed)).collect();
        Some((Span { start: offset - written.len() as u32, end: offset }, candidates))
    }
}

impl Search<'_> {
    fn run(&mut self) {
        match &self.mention.role {
            Role::Key if self.mention.declares => self.class_members(|class| {
                class.scope().parameters.iter().map(|parameter| parameter.name.clone()).collect()
            }),
            Role::Key => self.keys(),
            Role::Variable | Role::RendererVariable => self.variables(),
            _ if self.mention.declares => self.own_name(),
            Role::Class => self.definitions(Role::Class),
            Role::ResourceType => self.resource_types(),
            Role::TypeName => self.type_names(),
            Role::Function => self.functions(),
            Role::Word if self.typed.is_empty() && self.is_among_parameters() => self.type_names(),
            Role::Word => {
                self.add_words(Kind::Keyword, ["false", "true", "undef"]);
                self.functions();
            }
            Role::Statement => {
                self.add_words(Kind::Keyword, KEYWORDS);
                self.resource_types();
                self.functions();
            }
            Role::Attribute(holder, _) => self.attributes(holder),
            Role::Erb | Role::Epp => self.files("templates"),
            Role::File => self.files("files"),
        }
    }

    fn is_among_parameters(&self) -> bool {
        let before = self.outline.text(Span { start: 0, end: self.mention.span.start });
        self.mention.scope != 0
            && before.trim_end().ends_with(['(', ','])
            && before.trim_end_matches([' ', '\t']).ends_with('\n')
    }

    /// A name also fits by any of its later segments.
    fn fits(&self, name: &str) -> bool {
        let name = lower(name);
        let mut starts = name.match_indices([':', '/']).map(|(at, _)| at + 1).chain([0]);
        starts.any(|start| name[start..].starts_with(&*self.typed))
    }

    fn add(&mut self, kind: Kind, name: &str, symbol: Option<Symbol>) {
        if self.fits(name) {
            self.found.push(Candidate { name: name.into(), kind, symbol });
        }
    }

    fn add_words<'w>(&mut self, kind: Kind, words: impl IntoIterator<Item = &'w str>) {
        for word in words {
            self.add(kind, word, None);
        }
    }

    fn add_definition(&mut self, role: &Role, name: &str) {
        let (kind, symbol): (_, fn(Str) -> Symbol) = match role {
            Role::Class => (Kind::Class, Symbol::Class),
            Role::ResourceType => (Kind::Struct, Symbol::ResourceType),
            Role::TypeName => (Kind::TypeParameter, Symbol::DataType),
            _ => (Kind::Function, Symbol::Function),
        };
        let is_capitalized = self.mention.role == Role::TypeName && *role == Role::ResourceType;
        self.add(
            kind,
            &if is_capitalized { capitalize_segments(name) } else { name.into() },
            Some(symbol(lower(name))),
        );
    }

    /// Only the module that is named already, if one is.
    fn modules(&self, joint: &str) -> Vec<Module> {
        let environment = self.resolver.environment;
        match self.typed.split_once(joint).and_then(|(name, _)| environment.module(name)) {
            Some(module) => vec![module.clone()],
            None => {
                let own = environment.module_of(&*self.outline.source.path);
                environment.modules().iter().cloned().sorted_by_key(|it| Some(&it.name) != own.as_ref()).collect()
            }
        }
    }

    /// Those in Puppet code.
    fn definitions(&mut self, role: Role) {
        let environment = self.resolver.environment;
        let folder = match role {
            Role::TypeName => "types",
            Role::Function => "functions",
            _ => "manifests",
        };
        let mut outlines = self.resolver.site_outlines();
        for module in self.modules("::") {
            let files = environment.glob(&module.path, &format!("{folder}/**/*.pp")).unwrap_or_default();
            let may_fit = |name: String| self.fits(&name) || self.typed.starts_with(&name);
            let files = files.iter().filter(|file| module.namespace(file).is_some_and(may_fit));
            outlines.extend(files.filter_map(|file| Outline::of(environment, file)));
        }
        for outline in outlines {
            for mention in outline.declarations(role.clone()) {
                self.add_definition(&role, &mention.name);
            }
        }
    }

    fn ruby_definitions(&mut self, role: Role, folder: &str) {
        for module in self.modules("::") {
            let folder = module.path.join("lib/puppet").join(folder);
            let pattern = if role == Role::ResourceType { "*.rb" } else { "**/*.rb" };
            for name in self.names_below(&folder, pattern) {
                let name = name.trim_end_matches(".rb").replace('/', "::");
                self.add_definition(
                    &role,
                    &if role == Role::TypeName { capitalize_segments(&name) } else { name.into() },
                );
            }
        }
    }

    fn names_below(&self, folder: &Path, pattern: &str) -> Vec<String> {
        let environment = self.resolver.environment;
        if !environment.exists(folder) {
            return Vec::new();
        }
        let paths = environment.glob(folder, pattern).unwrap_or_default();
        let files = paths.iter().filter(|path| environment.is_file(path));
        files.filter_map(|file| Some(file.strip_prefix(folder).ok()?.to_str()?.to_owned())).collect()
    }

    fn dialect(&self) -> Dialect {
        self.resolver.environment.dialect()
    }

    fn resource_types(&mut self) {
        for name in schema::builtin_names(self.dialect()).filter(|name| !["component", "whit"].contains(name)) {
            self.add_definition(&Role::ResourceType, name);
        }
        self.ruby_definitions(Role::ResourceType, "type");
        self.definitions(Role::ResourceType);
    }

    fn type_names(&mut self) {
        if self.dialect() != Dialect::Three {
            for name in Type::builtin_names() {
                self.add_definition(&Role::TypeName, name);
            }
            self.definitions(Role::TypeName);
            self.ruby_definitions(Role::TypeName, "datatypes");
        }
        if self.mention.role == Role::TypeName {
            self.add_words(Kind::TypeParameter, ["Class"]);
            self.resource_types();
        }
    }

    fn functions(&mut self) {
        for name in builtins(self.dialect()).keys().sorted() {
            self.add_definition(&Role::Function, name);
        }
        if self.dialect() != Dialect::Three {
            self.definitions(Role::Function);
            self.ruby_definitions(Role::Function, "functions");
        }
        self.ruby_definitions(Role::Function, "parser/functions");
    }

    /// The name that the loader expects in this file.
    fn own_name(&mut self) {
        let (environment, path) = (self.resolver.environment, &*self.outline.source.path);
        let module = environment.module_of(path).and_then(|name| environment.module(&name));
        if let Some(name) = module.and_then(|module| module.namespace(Path::new(path))) {
            let is_alias = self.mention.role == Role::TypeName;
            self.add(Kind::Class, &if is_alias { capitalize_segments(&name) } else { name.into() }, None);
        }
    }

    /// Those that need a value come first, and those that have one are left out.
    fn attributes(&mut self, holder: &Holder) {
        let Some(owner) = self.resolver.owner_of(holder, self.outline, self.mention.scope) else { return };
        let mut names = Vec::new();
        if let Some(body) = self.resolver.body_of(&owner) {
            names.extend(body.scope().parameters.iter().sorted_by_key(|it| it.has_default).map(|it| it.name.clone()));
            if body.is_ruby() {
                names.extend(self.resolver.variables_of(&owner).into_iter().map(|(name, _)| name));
            }
        } else if let Owner::ResourceType(name) = &owner {
            names.extend(schema::builtin(name, self.dialect()).into_iter().flat_map(|it| it.attributes()).cloned());
        }
        if !matches!(holder, Holder::Template(_)) {
            names.extend(schema::METAPARAMETERS.map(Str::from));
        }
        let given = self.outline.mentions.iter().filter(|it| it.role == self.mention.role).collect_vec();
        for name in names.into_iter().filter(|name| given.iter().all(|it| it.name != *name)) {
            self.add(Kind::Property, &name, Some(Symbol::Variable(owner.clone(), name.clone())));
        }
    }

    fn variables(&mut self) {
        let resolver = self.resolver;
        let here = [Place::of(self.outline, self.mention)];
        let places = if self.mention.role == Role::Variable { &here } else { resolver.renderers(self.outline) };
        for Place { outline, scope, .. } in places.iter().filter(|_| !self.mention.name.contains("::")) {
            let scopes =
                outline.visible_scopes(*scope).map(|scope| Place { scope, ..Place::of(outline, self.mention) });
            for place in scopes.collect_vec().into_iter().chain(resolver.ancestry(resolver.parent(outline, *scope))) {
                let owner = resolver.owner_of_scope(&place.outline, place.scope);
                let is_here = |it: &Mention| Arc::ptr_eq(&place.outline, &here[0].outline) && it.span == here[0].span;
                for Mention { name, .. } in place.variables().filter(|it| !is_here(it)) {
                    self.add(Kind::Variable, name, Some(Symbol::Variable(owner.clone(), name.clone())));
                }
            }
            if !outline.definition_around(*scope).name.is_empty() {
                self.add_words(Kind::Variable, OF_DEFINITIONS);
            }
        }
        self.add_words(Kind::Variable, GLOBALS);
        for (name, _) in resolver.variables_of(&Owner::Site).into_iter().filter(|(_, place)| place.scope == 0) {
            self.add(Kind::Variable, &name, Some(Symbol::Variable(Owner::Site, name.clone())));
        }
        if !self.typed.is_empty() {
            self.class_members(|class| class.variables().map(|it| it.name.clone()).collect());
        }
    }

    /// `class::member` for the class that is named so far, and the names of further classes.
    fn class_members(&mut self, members: fn(&Place) -> Vec<Str>) {
        let kind = if self.mention.role == Role::Key { Kind::Field } else { Kind::Variable };
        if let Some(class) = split_last(&self.typed).and_then(|(class, _)| self.resolver.class(class)) {
            let owner = &class.scope().name;
            for name in members(&class) {
                self.add(kind, &format!("{owner}::{name}"), Some(Symbol::Variable(Owner::Class(owner.clone()), name)));
            }
        }
        self.definitions(Role::Class);
    }

    fn keys(&mut self) {
        for outline in self.resolver.data_with(&self.typed) {
            for key in outline.declarations(Role::Key).filter(|it| it.name != "lookup_options") {
                self.add(Kind::Field, &key.name, None);
            }
        }
    }

    fn files(&mut self, folder: &str) {
        let environment = self.resolver.environment;
        let own = environment.module_of(&*self.outline.source.path);
        let typed = self.typed.clone();
        let (written, _) = typed.split_once('/').unwrap_or_default();
        let is_own = matches!(written, "" | "${module_name}" | "$module_name");
        let name = if is_own { own.as_deref() } else { Some(written) };
        if let Some(module) = name.and_then(|name| environment.module(name)) {
            let prefix = if written.is_empty() { &module.name } else { written };
            for name in self.names_below(&module.path.join(folder), "**/*") {
                if folder == "files" || name.ends_with(".epp") == (self.mention.role == Role::Epp) {
                    self.add(Kind::File, &format!("{prefix}/{name}"), None);
                }
            }
        }
        for module in environment.modules().iter().filter(|module| environment.exists(module.path.join(folder))) {
            self.add(Kind::Module, &format!("{}/", module.name), None);
        }
    }
}
