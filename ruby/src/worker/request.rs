//! What a worker can be asked to do. Each request is a method of the shim's `Kukla::Requests`.

use std::ops::RangeInclusive;
use std::path::Path;

use kukla_model::Value;

/// A function, a type or a report processor, and the file that defines it.
#[derive(Clone, Copy)]
pub struct Plugin<'a> {
    pub name: &'a str,
    pub path: &'a Path,
}

pub enum Request<'a> {
    DescribeFunction {
        function: Plugin<'a>,
        source: &'a str,
    },
    /// The reply is an array of the result and then, if they changed, the arguments. There is none from a Hiera
    /// backend that has found nothing.
    CallFunction {
        function: Plugin<'a>,
        /// The dispatch that fits the arguments, unless the function chooses for itself.
        choice: Option<usize>,
        arguments: &'a [Value],
        scope: usize,
        lambda_arity: Option<RangeInclusive<usize>>,
    },
    /// Whether a legacy function gives a value, rather than being a statement.
    IsRvalue(Plugin<'a>),
    /// The reply is as for `CallFunction`.
    CallLegacyFunction {
        function: Plugin<'a>,
        scope: usize,
        arguments: &'a [Value],
    },
    CallBlock {
        block: Value,
        arguments: Vec<Value>,
    },
    ComputeDefaults {
        scope: usize,
        type_name: &'a str,
    },
    /// `path` is `None` for an inline template.
    Render {
        source: Value,
        path: Option<&'a str>,
        variables: Value,
    },
    /// Runs the body of a class or a defined type, by its position in a manifest that is written in Ruby.
    RunBody {
        path: &'a str,
        index: usize,
        scope: usize,
        variables: Value,
    },
    /// A hash of global variables, which interpreted code has set.
    SetGlobals(Value),
    DescribeType(Plugin<'a>),
    ParseTitle {
        resource_type: Plugin<'a>,
        title: &'a str,
    },
    /// Runs the files of a type's providers. The reply is the names of the type's attributes after that.
    LoadProviders {
        type_name: &'a str,
        paths: Value,
    },
    /// The reply is the text of the type's interface, and whether it has an implementation.
    DescribeDataType(Plugin<'a>),
    Instantiate {
        data_type: Plugin<'a>,
        attributes: Value,
    },
    /// The first argument is the receiver.
    CallMethod {
        name: &'a str,
        arguments: Vec<Value>,
        lambda_arity: Option<RangeInclusive<usize>>,
    },
    /// Asks a backend of Hiera 1 or 3. The reply is an array of what it found, or of nothing.
    AskBackend {
        query: Value,
        scope: usize,
    },
    /// Gives an eyaml value to the gem that has its method.
    Decrypt {
        method: &'a str,
        encoded: &'a str,
        options: Value,
    },
    /// A relative path is looked for among the installed libraries.
    ProcessReport {
        processor: Plugin<'a>,
        report: Value,
    },
}

impl Request<'_> {
    /// Whether the reply is made of the language's values.
    pub(super) fn gives_values(&self) -> bool {
        matches!(self, Self::CallLegacyFunction { .. } | Self::ComputeDefaults { .. })
    }

    /// The method's name and its arguments. `to_ruby` converts those that are the language's values.
    pub(super) fn into_call(self, to_ruby: fn(&Value) -> Value) -> (&'static str, Vec<Value>) {
        match self {
            Self::DescribeFunction { function, source } => ("describe_function", function.and([source.into()])),
            Self::CallFunction { function, choice, arguments, scope, lambda_arity } => {
                let caller = Value::array([scope.into(), Value::from(lambda_arity.map(bounds))]);
                ("call_function", function.and([choice.into(), arguments.to_vec().into(), caller]))
            }
            Self::CallLegacyFunction { function, scope, arguments } => {
                ("call_legacy_function", function.and([scope.into(), Value::array(arguments.iter().map(to_ruby))]))
            }
            Self::CallBlock { block, arguments } => ("call_block", vec![block, arguments.into()]),
            Self::ComputeDefaults { scope, type_name } => ("compute_defaults", vec![scope.into(), type_name.into()]),
            Self::Render { source, path, variables } => ("render", vec![source, path.into(), to_ruby(&variables)]),
            Self::RunBody { path, index, scope, variables } => {
                ("run_body", vec![path.into(), index.into(), scope.into(), to_ruby(&variables)])
            }
            Self::SetGlobals(globals) => ("assign_globals", vec![to_ruby(&globals)]),
            Self::IsRvalue(function) => ("rvalue?", function.and([])),
            Self::DescribeType(resource_type) => ("describe_type", resource_type.and([])),
            Self::ParseTitle { resource_type, title } => ("parse_title", resource_type.and([title.into()])),
            Self::LoadProviders { type_name, paths } => ("load_providers", vec![type_name.into(), paths]),
            Self::DescribeDataType(data_type) => ("describe_data_type", data_type.and([])),
            Self::Instantiate { data_type, attributes } => ("instantiate", data_type.and([attributes])),
            Self::CallMethod { name, arguments, lambda_arity } => {
                ("call_method", vec![name.into(), arguments.into(), lambda_arity.map(bounds).into()])
            }
            Self::AskBackend { query, scope } => ("ask_backend", vec![query, scope.into()]),
            Self::Decrypt { method, encoded, options } => ("decrypt", vec![method.into(), encoded.into(), options]),
            Self::ProcessReport { processor, report } => ("process_report", processor.and([report])),
        }
    }
}

impl Plugin<'_> {
    fn and<const N: usize>(self, details: [Value; N]) -> Vec<Value> {
        [self.name.into(), self.path.to_string_lossy().as_ref().into()].into_iter().chain(details).collect()
    }
}

/// The least and the most, where there is a most.
fn bounds(range: RangeInclusive<usize>) -> Value {
    let (least, most) = range.into_inner();
    Value::array([Some(least), (most < usize::MAX).then_some(most)])
}
