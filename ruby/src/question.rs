//! What Ruby code can ask of its [`Host`](crate::Host), each with the name that it has in the shim.

use kukla_model::{Str, Value};

pub enum Question {
    /// A question that is asked in another scope than the running one.
    At(Place, Box<Question>),
    Scope(ScopeQuestion),
    Call(CallQuestion),
    Type(TypeQuestion),
    Catalog(CatalogQuestion),
    Environment(EnvironmentQuestion),
}

#[derive(Clone, Copy)]
pub enum Place {
    Top,
    /// The nearest node scope, or else the top one.
    Global,
    Numbered(usize),
}

#[derive(Clone, Copy)]
pub enum LogLevel {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
}

macro_rules! questions {
    ($(
        $(#[$about:meta])*
        $topic:ident($group:ident) {
            $($(#[$note:meta])* $name:literal => $variant:ident $({ $($field:ident: $kind:ty),* })?,)*
        }
    )*) => {
        $(
            $(#[$about])*
            pub enum $group {
                $($(#[$note])* $variant $({ $($field: $kind),* })?,)*
            }

            impl From<$group> for Question {
                fn from(question: $group) -> Self {
                    Self::$topic(question)
                }
            }
        )*

        fn decode_plain(name: &str, arguments: &[Value]) -> Option<Question> {
            Some(match (name, arguments) {
                $($(($name, [$($($field),*)?]) => $group::$variant $({ $($field: Argument::read($field)?),* })?.into(),)*)*
                _ => return None,
            })
        }
    };
}

questions! {
    Scope(ScopeQuestion) {
        /// An array of the value, which is empty for an unknown name.
        "variable" => Variable { name: Str },
        /// An unknown name warns or fails, as the settings say.
        "require_variable" => RequireVariable { name: Str },
        "set_variable" => SetVariable { name: Str, value: Value },
        /// Writes a value that Ruby changed in place back to the variable that it was read from.
        "replace_variable" => ReplaceVariable { name: Str, value: Value },
        "replace_template_variable" => ReplaceTemplateVariable { name: Str, value: Value },
        /// Each change is an array of an array or a hash, and what Ruby made of that very object.
        "replace_values" => ReplaceValues { changes: Vec<Value> },
        /// All that a template has as instance variables.
        "variables" => Variables,
        "own_variables" => OwnVariables,
        /// Gives the arguments of `CloseLocals`.
        "open_locals" => OpenLocals,
        "close_locals" => CloseLocals { start: usize, outer: Option<usize> },
        "parent_scope" => Parent,
        "class_scope" => OfClass { name: Str },
    }
    Call(CallQuestion) {
        "call_function" => Function { name: Str, arguments: Vec<Value> },
        /// `arity` is as Ruby counts it: `-n - 1` stands for at least `n`.
        "call_with_block" => WithBlock { name: Str, arguments: Vec<Value>, block: Value, arity: i64 },
        /// Passes on the lambda that the running function was given.
        "call_with_lambda" => WithLambda { name: Str, arguments: Vec<Value> },
        /// From a manifest in Ruby. `type_name` starts with `@` for virtual resources and `@@` for exported ones.
        "declare" => Declare { type_name: Str, titles: Value, attributes: Value },
        /// Runs the lambda that the running function was given.
        "call_block" => Lambda { arguments: Vec<Value> },
        "choose_signature" => ChooseSignature { name: Str, arguments: Vec<Value> },
        "check_result" => CheckResult { name: Str, choice: usize, result: Value },
        /// From the interpreter, so that the compile's worker can be told of a global variable.
        "set_global" => SetGlobal { name: Str, value: Value },
        /// The files that the interpreter has loaded in this compile and that define names, each with the function
        /// that it is for, if any. They are told only once.
        "interpreted_files" => InterpretedFiles,
        "has_function" => HasFunction { name: Str },
        "call_site" => Site,
        "has_worker" => HasWorker,
        /// Only the first for each key in a compile is logged.
        "warn_once" => WarnOnce { key: Str, text: Str },
        /// Expands `%{...}` as Hiera does.
        "interpolate" => Interpolate { value: Value },
        /// Runs Puppet code in the running scope.
        "evaluate" => Evaluate { code: Str, file: Str },
    }
    Type(TypeQuestion) {
        "parse_type" => Parse { text: Str },
        "type_parts" => Parts { subject: Value },
        "type_attributes" => Attributes { subject: Value },
        "type_assignable" => Assignable { wide: Value, narrow: Value },
        "type_mismatch" => Mismatch { expected: Value, value: Value },
        "rich_data" => RichData { value: Value },
        "iterate" => Iterate { value: Value },
        "reference" => Reference { type_name: Str, title: Value },
        /// Those that an `Object` type's `new` takes, in its order.
        "attribute_names" => AttributeNames { type_name: Str },
        /// Makes the value that stands for an instance of a data type's Ruby class.
        "object" => Object { type_name: Str, attributes: Value, instance: Value, text: Value },
        /// An object's instance in Ruby, if it has one, and its attributes.
        "object_parts" => ObjectParts { subject: Value },
    }
    /// About the catalog so far, and the node.
    Catalog(CatalogQuestion) {
        "resource" => Resource { type_name: Str, title: Value },
        "resources" => Resources,
        "own_resource" => OwnResource,
        "set_attribute" => SetAttribute { reference: Str, name: Str, value: Value },
        "tag" => Tag { reference: Str, tags: Value },
        "defaults" => Defaults { type_name: Str },
        "set_default" => SetDefault { type_name: Str, name: Str, value: Value },
        /// From now on, Ruby says what the scope's defaults are.
        "compute_defaults" => ComputeDefaults,
        "definition" => Definition { kind: Str, name: Str },
        "source" => Source,
        "has_resource_type" => HasResourceType { name: Str },
        "classes" => Classes,
        "catalog_tags" => Tags,
        "node_classes" => NodeClasses,
        "node_facts" => NodeFacts,
        "node_trusted" => NodeTrusted,
        "node_name" => NodeName,
        "node_parameters" => NodeParameters,
    }
    /// These can be asked outside a compile too.
    Environment(EnvironmentQuestion) {
        "settings" => Settings,
        /// An array of the value, which is empty for an unknown name.
        "setting" => Setting { name: Str },
        /// The settings in every dialect, for the shim's own use.
        "own_settings" => OwnSettings,
        "oid_names" => OidNames,
        "check_syntax" => CheckSyntax { code: Str, file: Str },
        "deep_merge" => DeepMerge { options: Value, higher: Value, lower: Value },
        "environment_name" => Name,
        "puppet_version" => PuppetVersion,
        "modules" => Modules,
        "modulepath" => Modulepath,
        "module_path" => ModulePath { name: Str },
        /// Whether a path exists inside the environment or its module path, and no change to those is known.
        "is_unchanged_code" => IsUnchangedCode { path: Str },
        /// Whether `environment_timeout` keeps the environment, whatever changes.
        "is_held" => IsHeld,
        /// False for a folder, and undef where there is nothing.
        "is_file" => IsFile { path: Str },
        /// A `Binary`, or undef where there is no such file.
        "bytes" => Bytes { path: Str },
        "read" => Read { path: Str },
        /// Makes a change to the file replace the environment, and so the worker.
        "watch" => Watch { path: Str },
        "find_file" => FindFile { name: Str },
        "find_template" => FindTemplate { name: Str },
        "builtin_type" => BuiltinType { name: Str },
        "compare_versions" => CompareVersions { left: Str, right: Str },
        "log" => Log { level: LogLevel, text: Value },
    }
}

impl Question {
    /// Whether the answer is made of the language's values, in which `undef` is not merely "none".
    pub(crate) fn gives_values(&self) -> bool {
        use ScopeQuestion::{OwnVariables, Variable, Variables};
        match self {
            Self::At(_, inner) => inner.gives_values(),
            Self::Scope(question) => matches!(question, Variable { .. } | Variables | OwnVariables),
            Self::Call(question) => matches!(question, CallQuestion::Function { .. }),
            Self::Catalog(question) => matches!(question, CatalogQuestion::Defaults { .. }),
            Self::Type(_) | Self::Environment(_) => false,
        }
    }

    /// `None` for an unknown name, or for arguments that the question does not take.
    pub(crate) fn decode(name: &str, arguments: &[Value]) -> Option<Self> {
        let (place, inner) = match (name, arguments) {
            ("at_top", inner) => (Place::Top, inner),
            ("at_global", inner) => (Place::Global, inner),
            ("at_scope", [number, inner @ ..]) => (Place::Numbered(usize::read(number)?), inner),
            _ => return decode_plain(name, arguments),
        };
        let (name, arguments) = inner.split_first()?;
        Some(Self::At(place, Box::new(decode_plain(name.as_str()?, arguments)?)))
    }
}

trait Argument: Sized {
    fn read(value: &Value) -> Option<Self>;
}

impl Argument for Value {
    fn read(value: &Value) -> Option<Self> {
        Some(value.clone())
    }
}

impl Argument for Str {
    fn read(value: &Value) -> Option<Self> {
        if let Value::String(text) = value { Some(text.clone()) } else { None }
    }
}

impl Argument for i64 {
    fn read(value: &Value) -> Option<Self> {
        value.as_int()
    }
}

impl Argument for usize {
    fn read(value: &Value) -> Option<Self> {
        value.as_int()?.try_into().ok()
    }
}

impl Argument for Option<usize> {
    fn read(value: &Value) -> Option<Self> {
        Some(usize::read(value))
    }
}

impl Argument for Vec<Value> {
    fn read(value: &Value) -> Option<Self> {
        value.as_array().map(<[Value]>::to_vec)
    }
}

impl Argument for LogLevel {
    fn read(value: &Value) -> Option<Self> {
        Some(match value.as_str()? {
            "debug" => Self::Debug,
            "info" => Self::Info,
            "notice" => Self::Notice,
            "warning" => Self::Warning,
            _ => Self::Error,
        })
    }
}
