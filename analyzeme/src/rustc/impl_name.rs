//! The names of impls, whether they come from the source, a symbol or a demangled name.

use std::fmt;

/// An impl's type and trait. It prints as `Type` or `<Type as Trait>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ImplName {
    pub self_type: TypeName,
    pub of_trait: Option<String>,
}

/// A type, as far as it is known.
///
/// A symbol has the type arguments of one instantiation, which say nothing about the impl. So a
/// name from a symbol has no arguments and no element types.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeName {
    /// A path with any arguments, or a primitive type.
    Named(String),
    /// A type after one of [`Self::PREFIXES`].
    Prefixed(&'static str, Box<Self>),
    /// A slice or an array. The text is what the source has between the brackets.
    Sequence(Option<String>),
    /// The text is what the source has between the parentheses.
    Tuple(Option<String>),
    Function,
}

impl ImplName {
    /// Returns the trait's name without modules and arguments.
    pub fn trait_name(&self) -> Option<&str> {
        self.of_trait.as_deref().map(bare)
    }
}

impl TypeName {
    pub const PREFIXES: [&'static str; 5] = ["&mut ", "&", "*const ", "*mut ", "dyn "];

    pub fn after(self, prefix: &'static str) -> Self {
        Self::Prefixed(prefix, Box::new(self))
    }

    /// Returns the type without arguments or element types, as it would be read from a symbol.
    pub fn erased(&self) -> Self {
        match self {
            Self::Named(name) => Self::Named(bare(name).to_owned()),
            Self::Prefixed(prefix, inner) => inner.erased().after(prefix),
            Self::Sequence(_) => Self::Sequence(None),
            Self::Tuple(_) => Self::Tuple(None),
            Self::Function => Self::Function,
        }
    }

    /// Returns the generic type of which both are instantiations.
    pub fn generalized(&self, other: &Self) -> Self {
        let any = Self::Named("T".to_owned());
        match (self, other) {
            _ if self == other => self.clone(),
            (Self::Prefixed(a, _), Self::Prefixed(b, _)) if a == b => any.after(a),
            _ => any,
        }
    }
}

/// Returns the last segment of a path.
pub fn last_segment(path: &str) -> &str {
    path.rsplit_once("::").map_or(path, |(_, last)| last)
}

fn bare(path: &str) -> &str {
    last_segment(path.split('<').next().unwrap_or_default())
}

impl fmt::Display for ImplName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.of_trait {
            Some(of_trait) => write!(f, "<{} as {of_trait}>", self.self_type),
            None => self.self_type.fmt(f),
        }
    }
}

impl fmt::Display for TypeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => f.write_str(name),
            Self::Prefixed(prefix, inner) => write!(f, "{prefix}{inner}"),
            Self::Sequence(element) => write!(f, "[{}]", element.as_deref().unwrap_or("_")),
            Self::Tuple(elements) => write!(f, "({})", elements.as_deref().unwrap_or("..")),
            Self::Function => f.write_str("fn"),
        }
    }
}
