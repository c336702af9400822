//! Go to definition, and references.

use std::sync::Arc;

use kukla_model::Str;

use super::outline::{Mention, Outline, Role};
use super::symbols::{Owner, Place, Resolver, Symbol};

impl Resolver<'_> {
    /// From code, a key of Hiera leads to its data. From data, it leads to the code that takes it.
    pub fn definitions(&self, mention: &Mention) -> Vec<Place> {
        let Some(symbol) = self.symbol(&self.file, mention) else { return Vec::new() };
        let in_code = self.declarations(&symbol);
        if mention.role == Role::Key && mention.declares {
            let lookups = self.mentions_of(&symbol, Self::files_with, |it| it.role == Role::Key && !it.declares);
            return in_code.into_iter().chain(lookups).collect();
        }
        if mention.role == Role::Key || mention.declares {
            let in_data = self.settings_of(&symbol);
            if !in_data.is_empty() {
                return in_data;
            }
        }
        // Each node has variables of its own.
        let own = self.file.visible_scopes(mention.scope).last();
        let is_near = |it: &Place| it.outline.source.path == self.file.source.path && Some(it.scope) == own;
        if in_code.iter().any(is_near) { in_code.into_iter().filter(is_near).collect() } else { in_code }
    }

    pub fn uses(&self, mention: &Mention) -> Vec<Place> {
        let Some(symbol) = self.symbol(&self.file, mention) else { return Vec::new() };
        self.mentions_of(&symbol, Self::files_with, |it| !it.declares || it.role == Role::Key)
    }

    pub fn declarations_and_uses(&self, mention: &Mention) -> Vec<Place> {
        let declarations = self.symbol(&self.file, mention).map(|symbol| self.declarations(&symbol));
        declarations.into_iter().flatten().chain(self.uses(mention)).collect()
    }

    pub fn declarations(&self, symbol: &Symbol) -> Vec<Place> {
        let Symbol::Variable(owner, name) = symbol else { return Vec::from_iter(self.definition(symbol)) };
        self.variables_of(owner).into_iter().filter(|(other, _)| other == name).map(|(_, place)| place).collect()
    }

    /// Where Hiera's data sets a key, or a class's parameter.
    pub fn settings_of(&self, symbol: &Symbol) -> Vec<Place> {
        match symbol {
            Symbol::Key(_) | Symbol::Variable(Owner::Class(_), _) => {
                self.mentions_of(symbol, Self::data_with, |it| it.role == Role::Key && it.declares)
            }
            _ => Vec::new(),
        }
    }

    fn mentions_of(
        &self,
        symbol: &Symbol,
        search: fn(&Self, &str) -> Vec<Arc<Outline>>,
        is_wanted: fn(&Mention) -> bool,
    ) -> Vec<Place> {
        let word = common_word(symbol);
        let is_local = matches!(symbol, Symbol::Variable(Owner::Scope(file, _), _) if file.ends_with(".pp"));
        let mut found = Vec::new();
        for outline in if is_local { vec![Arc::clone(&self.file)] } else { search(self, &word) } {
            let alike = outline.mentions.iter().filter(|it| is_wanted(it) && it.name.to_lowercase().contains(&*word));
            let same = alike.filter(|mention| self.symbol(&outline, mention).as_ref() == Some(symbol));
            found.extend(same.map(|mention| Place::of(&outline, mention)));
        }
        found
    }
}

/// What every way to write a symbol holds, in lower case.
fn common_word(symbol: &Symbol) -> Str {
    match symbol {
        Symbol::File(path) => path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase().into(),
        Symbol::Key(name) | Symbol::Function(name) | Symbol::DataType(name) | Symbol::Variable(_, name) => {
            name.to_lowercase()
        }
        Symbol::Class(name) | Symbol::ResourceType(name) => name.rsplit("::").next().unwrap_or_default().into(),
    }
}
