//! `ssh_authorized_key`: the lines of a user's `authorized_keys`, which are written with that user's rights.

use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use kukla_model::Str;
use kukla_model::catalog::Resource;
use kukla_system::command::Credentials;

use super::{Entry, Format, Line, Record, Table, each_line, fields, first_word, without_spaces};
use crate::accounts;
use crate::disk::{self, Permissions};
use crate::providers::attributes::resource;
use crate::providers::{Attributes, Type};

pub static TYPE: Type = Type {
    name: "Ssh_authorized_key",
    summary: "Manages a key in a user's `authorized_keys`.",
    attributes: "ensure drop_privileges key options target type user",
    providers: &["parsed"],
    prepare: |attributes, _| Ok(Box::new(entry(attributes)?)),
    instances: Some(|_, _| Ok(Vec::new())),
};

const FIELDS: [&str; 3] = ["type", "key", "options"];
/// Each type of key, with its short name if it has one.
const KEY_TYPES: [(&str, &str); 8] = [
    ("ssh-dss", "dsa"),
    ("ssh-rsa", "rsa"),
    ("ssh-ed25519", "ed25519"),
    ("ecdsa-sha2-nistp256", ""),
    ("ecdsa-sha2-nistp384", ""),
    ("ecdsa-sha2-nistp521", ""),
    ("sk-ecdsa-sha2-nistp256@openssh.com", "ecdsa-sk"),
    ("sk-ssh-ed25519@openssh.com", "ed25519-sk"),
];
/// A key without a comment is named by its file, this, and the key itself.
const UNNAMED: &str = ":unnamed-";

struct AuthorizedKeys {
    user: Option<Str>,
    target: Option<Str>,
    drop_privileges: bool,
}

fn entry(attributes: Attributes) -> Result<Entry<AuthorizedKeys>> {
    without_spaces(attributes, &["key"])?;
    let options: Vec<Str> = attributes.list("options").into_iter().filter(|option| option != "absent").collect();
    if let Some(option) = options.iter().find(|option| !is_option(option)) {
        anyhow::bail!("`{option}` is neither `name` nor `name=\"value\"`; several options are a list");
    }
    let mut desired = fields(attributes, &FIELDS, ",")?;
    desired.insert("options", options.join(",").into());
    desired.extend(attributes.text("type").map(|kind| key_type(&kind)).transpose()?.map(|kind| ("type", kind)));
    let format = AuthorizedKeys {
        user: attributes.text("user"),
        target: attributes.text("target").filter(|target| target != "absent"),
        drop_privileges: attributes.flag("drop_privileges")?.unwrap_or(true),
    };
    ensure!(format.user.is_some() || format.target.is_some(), "`user` or `target` must be set");
    let name = attributes.name("name");
    ensure!(!name.contains(['\n', '\r']), "the name cannot hold a line end");
    Ok(Entry { format, name, ensure: attributes.presence(&["type", "key", "options", "user", "target"])?, desired })
}

/// The full name of a type of key.
pub fn key_type(name: &str) -> Result<Str> {
    let plain = name.strip_suffix("-cert-v01@openssh.com").unwrap_or(name);
    let known = KEY_TYPES.iter().find(|(full, short)| *full == plain || (*short == name && !name.is_empty()));
    let (full, _) = known.with_context(|| format!("`{name}` is not a type of key"))?;
    Ok(if plain == name { full } else { name }.into())
}

/// The keys in a file, as resources of its user.
pub fn in_file(path: &Str, user: &Str) -> Result<Vec<Resource>> {
    let key =
        |key: &Record| resource(TYPE.name, &key.name, [("target", path.clone().into()), ("user", user.clone().into())]);
    Ok(Table::read::<AuthorizedKeys>(path)?.records().map(key).collect())
}

fn is_option(option: &str) -> bool {
    let (name, value) = option.split_once('=').unwrap_or((option, "\"\""));
    let is_name =
        !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_'));
    is_name && value.len() >= 2 && value.starts_with('"') && value.ends_with('"')
}

/// The options at the start of a line end at the first space outside quotes.
fn split_options(line: &str) -> Option<(&str, &str)> {
    if key_type(first_word(line)?.0).is_ok() {
        return Some(("", line));
    }
    let (mut is_quoted, mut previous) = (false, ' ');
    line.trim_start().split_once(|character: char| {
        is_quoted ^= character == '"' && previous != '\\';
        previous = character;
        !is_quoted && character.is_whitespace()
    })
}

impl Format for AuthorizedKeys {
    const MOVES: bool = false;

    fn parse(text: &str, target: &str) -> Vec<Line> {
        each_line(text, |line| {
            let (options, rest) = split_options(line)?;
            let (kind, rest) = first_word(rest).filter(|(kind, _)| key_type(kind).is_ok())?;
            let (key, comment) = first_word(rest)?;
            let name = if comment.is_empty() {
                format!("{target}{UNNAMED}{key}")
            } else {
                comment.trim_end_matches('\r').into()
            };
            Some(Record::line(&name, FIELDS.into_iter().zip([kind, key, options])))
        })
    }

    fn render(record: &Record) -> Result<String> {
        let key = record.required("key")?;
        let comment = if record.name.ends_with(&format!("{UNNAMED}{key}")) { "" } else { &record.name };
        Ok([record.get("options"), record.required("type")?, key, comment].iter().join(" ").trim_start().into())
    }

    fn target(&self) -> Result<Str> {
        let in_home = || {
            let home = accounts::existing_user(self.user().unwrap_or_default())?.dir;
            Ok(home.join(".ssh/authorized_keys").to_string_lossy().as_ref().into())
        };
        self.target.clone().map_or_else(in_home, Ok)
    }

    fn writer(&self) -> Result<Credentials> {
        match self.user().filter(|_| self.drop_privileges) {
            Some(user) => accounts::credentials(&accounts::existing_user(user)?),
            None => Ok(Credentials::default()),
        }
    }

    fn store(&self, target: &str, text: &str) -> Result<()> {
        let user = accounts::existing_user(self.user().context("`user` is needed to write the file")?)?;
        let (path, private) = (Path::new(target), Permissions { mode: Some(0o600), ..Permissions::default() });
        let write = |permissions| {
            disk::rewrite_file(path, text.as_bytes(), permissions)?;
            disk::Entry::following(path)?.set_permissions(permissions)
        };
        if self.drop_privileges {
            return self.writer()?.assumed(|| {
                let missing = path.parent().filter(|folder| !folder.exists());
                missing
                    .map(|folder| {
                        std::fs::DirBuilder::new()
                            .mode(0o700)
                            .create(folder)
                            .with_context(|| format!("could not make {}", folder.display()))
                    })
                    .transpose()?;
                write(private)
            });
        }
        let is_trusted = |folder: &Path| {
            folder
                .metadata()
                .is_ok_and(|stat| stat.uid() == nix::unistd::geteuid().as_raw() && stat.mode() & 0o022 == 0)
        };
        ensure!(
            path.ancestors().skip(1).all(is_trusted),
            "`drop_privileges` is false, and others can write above {target}"
        );
        write(Permissions {
            owner: Some(user.uid.as_raw()),
            group: accounts::group(&user.name).map(|group| group.gid.as_raw()),
            ..private
        })
    }

    fn user(&self) -> Option<&str> {
        self.user.as_deref()
    }
}
