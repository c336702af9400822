//! The releases of modules for which native types stand in. Any other Ruby, such as a site's own patch, has to run.

use super::Schema;
use super::entry::Entry;
use crate::checksum::Kind;

/// Some of a module's Ruby, and how it behaves in each release that the native type was compared with.
pub struct Original<Behaviour: 'static> {
    pub module: &'static str,
    /// Below `lib/puppet`, without `.rb`. The first defines the type.
    files: &'static str,
    /// By the start of the SHA-256 of the files, one after another.
    releases: &'static [(&'static str, Behaviour)],
    /// For a catalog that comes without the module.
    pub otherwise: Behaviour,
}

pub enum Found<Behaviour> {
    Nothing,
    Release(Behaviour),
    OtherCode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Concat {
    Plain,
    /// It has `create_empty_file`.
    SkipsEmptyFiles,
    /// Also, a file with a list of tags collects the fragments of each.
    TakesTagLists,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Anchor {
    Inert,
    PassesEvents,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inifile {
    /// A section goes with its last setting if nothing is left but its heading.
    RemovesBareSections,
    /// Also if empty lines are left.
    RemovesBlankSections,
    KeepsSections,
    /// Keeps sections, and writes a list of values as a line for each.
    RepeatsKeys,
}

pub static CONCAT: Original<Concat> = Original {
    module: "concat",
    files: "type/concat_file type/concat_fragment",
    releases: &[
        ("acbf6f38763abb636ea4e58d6020b08e", Concat::Plain), // 6.3.0, 6.4.0
        ("34daad39c2da4c9148bdf3255546cbb0", Concat::Plain), // 7.0.0, 7.0.1
        ("ace647351aece1c3a32a7bd6bc0ad6b9", Concat::Plain), // 7.0.2 to 7.3.1, 7.3.3
        ("7b556b2fd97cbc835d156d7606b1df40", Concat::Plain), // 7.3.2
        ("0e0395109690d0195abb91a63fef7d7c", Concat::SkipsEmptyFiles), // 7.4.0
        ("bf73f80bc40f787b3951526172411c01", Concat::SkipsEmptyFiles), // 8.0.0
        ("aa12151e4be266f463f578ceeff3318a", Concat::SkipsEmptyFiles), // 8.0.1, 9.0.0
        ("8500469b51f21e8bd9936394f6e899ca", Concat::SkipsEmptyFiles), // 9.0.1
        ("ea8410f5b142ff6e3e375c24121b639b", Concat::SkipsEmptyFiles), // 9.0.2, 9.1.0
        ("ac6bd5e0bcdda16ae7d9b2191f1eb084", Concat::TakesTagLists), // 10.0.0, 10.0.1
    ],
    otherwise: Concat::Plain,
};

pub static FILE_LINE: Original<()> = Original {
    module: "stdlib",
    files: "type/file_line provider/file_line/ruby",
    releases: &[
        ("d7fdc86b4a168b7ed3dc7efbc7f96271", ()), // 4.24.0 to 6.0.0
        ("8702a834c3fc0ac1060aa35ba9252f0f", ()), // 6.1.0 to 6.6.0
        ("3aab28dffff15de55e9cbe0d9dcfb140", ()), // 7.0.0 to 8.2.0
        ("69327cd62cd4a625c94e96cf5437a05c", ()), // 8.3.0 to 8.6.0
        ("96ef462f6f49a62d160381d5518556aa", ()), // 9.0.0 to 9.7.0
    ],
    otherwise: (),
};

pub static ANCHOR: Original<Anchor> = Original {
    module: "stdlib",
    files: "type/anchor",
    releases: &[
        ("4d7c8cccd9b7f7f740fb24e2810e040c", Anchor::Inert), // 2.3.1 to 4.0.1
        ("efc42f4b6e631fa72968e17ffd3e7e0f", Anchor::PassesEvents), // 4.0.2 to 4.22.0
        ("8dbfd08ae6be973748eb8dbdbe9ea41b", Anchor::PassesEvents), // 4.23.0
        ("cdcd073fd8c2b9ca7aa9294950c107aa", Anchor::PassesEvents), // 4.24.0 to 6.0.0
        ("f39db1543ea02f762f62282847fb4975", Anchor::PassesEvents), // 6.1.0 to 6.6.0
        ("79d89bd13924550250bb58b4097be102", Anchor::PassesEvents), // 7.0.0, 7.0.1
        ("27342765acf238ef299421b2a660a36f", Anchor::PassesEvents), // 7.1.0 to 9.7.0
    ],
    otherwise: Anchor::PassesEvents,
};

pub static INIFILE: Original<Inifile> = Original {
    module: "inifile",
    files: "type/ini_setting type/ini_subsetting provider/ini_setting/ruby provider/ini_subsetting/ruby \
            util/external_iterator util/ini_file util/ini_file/section util/setting_value",
    releases: &[
        ("0af9da0c13d55b228790c9d9014d8ee1", Inifile::RemovesBareSections), // 5.4.0, 5.4.1
        ("accadb6d8fcaf6b6f1f4b70a2cd91011", Inifile::RemovesBareSections), // 6.0.0
        ("b76e7e457d5cf8923178afd9cb95318a", Inifile::RemovesBareSections), // 6.1.0
        ("7375be54b2b3c9b0f81412333e9b5090", Inifile::RemovesBlankSections), // 6.1.1, 6.2.0
        ("9f61b424d5695a1650fc4030dd4aa93c", Inifile::KeepsSections),       // 6.3.0
        ("547a2568e161d2cd8a9ecc564dc74fe3", Inifile::KeepsSections),       // 6.3.1
        ("4cc4b9f3c79825f9a2d3e8edae7e203a", Inifile::RepeatsKeys),         // Its main branch after 6.3.1
    ],
    otherwise: Inifile::RemovesBareSections,
};

impl<Behaviour: Copy> Original<Behaviour> {
    /// `read` gives the content of a file by its path below `lib`.
    pub fn recognise(&self, read: impl Fn(&str) -> Option<Vec<u8>>) -> Found<Behaviour> {
        let mut code = Vec::new();
        for name in self.files.split(' ') {
            match read(&format!("puppet/{name}.rb")) {
                Some(content) => code.push(content),
                None if code.is_empty() => return Found::Nothing,
                None => return Found::OtherCode,
            }
        }
        let digest = Kind::Sha256.of_content(&code.concat()[..]).unwrap_or_default();
        let release = self.releases.iter().find(|(start, _)| digest.starts_with(start));
        release.map_or(Found::OtherCode, |&(_, behaviour)| Found::Release(behaviour))
    }
}

static TYPES: [Entry; 6] = [
    Entry::new("anchor", "", "name"),
    Entry::new(
        "concat_file",
        "ensure",
        "tag path owner group mode order backup replace validate_cmd ensure_newline format force \
         selinux_ignore_defaults selrange selrole seltype seluser show_diff",
    )
    .keys("path"),
    Entry::new("concat_fragment", "", "name target content source order tag"),
    Entry::new(
        "file_line",
        "ensure line",
        "name match match_for_absence multiple after path replace replace_all_matches_not_matching_line encoding \
         append_on_no_match",
    ),
    Entry::new(
        "ini_setting",
        "ensure value",
        "name section setting force_new_section_creation path show_diff key_val_separator section_prefix \
         section_suffix indent_char indent_width refreshonly",
    ),
    Entry::new(
        "ini_subsetting",
        "ensure value",
        "name section setting subsetting subsetting_separator subsetting_key_val_separator path show_diff \
         key_val_separator quote_char use_exact_match insert_type insert_value delete_if_empty",
    ),
];

/// The schema of a module's type, if that is from one of the releases. A compile then needs no Ruby to read it.
pub fn schema(type_name: &str, read: impl Fn(&str) -> Option<Vec<u8>>) -> Option<Schema> {
    let mut schema = TYPES.iter().find(|entry| entry.name == type_name)?.schema().clone();
    let is_release = match type_name {
        "anchor" => matches!(ANCHOR.recognise(read), Found::Release(_)),
        "file_line" => matches!(FILE_LINE.recognise(read), Found::Release(_)),
        "ini_setting" | "ini_subsetting" => matches!(INIFILE.recognise(read), Found::Release(_)),
        _ => {
            let Found::Release(release) = CONCAT.recognise(read) else { return None };
            if type_name == "concat_file" && release != Concat::Plain {
                schema.parameters.insert("create_empty_file".into());
            }
            true
        }
    };
    is_release.then_some(schema)
}
