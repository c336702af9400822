//! The Ruby classes that a template may name as values, and how they are related.

macro_rules! classes {
    ($($class:ident $(= $name:literal)? $(: $($parent:ident)+)?,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[expect(clippy::enum_variant_names, reason = "Ruby has a class named Class")]
        pub enum Class {
            $($class,)*
        }

        impl Class {
            pub const ALL: &[Self] = &[$(Self::$class,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$class => [$($name,)? stringify!($class)][0],)*
                }
            }

            fn parents(self) -> &'static [Self] {
                match self {
                    $(Self::$class => &[$($(Self::$parent),+)?],)*
                }
            }
        }
    };
}

classes! {
    Object,
    Comparable,
    Enumerable,
    Module,
    Class: Module,
    Proc,
    Nil = "NilClass",
    True = "TrueClass",
    False = "FalseClass",
    Numeric: Comparable,
    Integer: Numeric,
    Fixnum: Integer,
    Bignum: Integer,
    Float: Numeric,
    String: Comparable,
    Symbol: Comparable,
    Array: Enumerable,
    Hash: Enumerable,
    Range: Enumerable,
    Enumerator: Enumerable,
    Regexp,
    MatchData,
    Sensitive = "Puppet::Pops::Types::PSensitiveType::Sensitive",
    Address = "IPAddr": Comparable,
    GemVersion = "Gem::Version": Comparable,
    Date: Comparable,
    DateTime: Date,
    Time: Comparable,
    Pathname,
    Set: Enumerable,
    StringIo = "StringIO": Enumerable,
    Exception,
    ScriptError: Exception,
    LoadError: ScriptError,
    NotImplementedError: ScriptError,
    StandardError: Exception,
    RuntimeError: StandardError,
    ArgumentError: StandardError,
    AddressError = "IPAddr::Error": ArgumentError,
    AddressFamily = "IPAddr::AddressFamilyError": AddressError,
    InvalidAddress = "IPAddr::InvalidAddressError": AddressError,
    InvalidPrefix = "IPAddr::InvalidPrefixError": InvalidAddress,
    TypeError: StandardError,
    NameError: StandardError,
    NoMethodError: NameError,
    IndexError: StandardError,
    KeyError: IndexError,
    StopIteration: IndexError,
    SystemCallError: StandardError,
    NoSuchFile = "Errno::ENOENT": SystemCallError,
    JsonError = "JSON::JSONError": StandardError,
    JsonParserError = "JSON::ParserError": JsonError,
    ZeroDivisionError: StandardError,
    PuppetError = "Puppet::Error": RuntimeError,
    ParseError = "Puppet::ParseError": PuppetError,
    PreformattedError = "Puppet::PreformattedError": ParseError,
    DevError = "Puppet::DevError": PuppetError,
    ResourceError = "Puppet::ResourceError": PuppetError,
    LookupError = "Puppet::DataBinding::LookupError": PreformattedError,
}

impl Class {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|class| class.name() == name)
    }

    pub fn is_a(self, other: Self) -> bool {
        self == other || other == Self::Object || self.parents().iter().any(|parent| parent.is_a(other))
    }
}
