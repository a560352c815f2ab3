//! Turns a demangled symbol into an item's path.

use super::impl_name::{ImplName, TypeName};
use std::fmt;

/// Types nest without limit, and only the outermost few affect a name.
const MAX_DEPTH: usize = 8;

/// Returns true if `key` is a demangled symbol, which has a crate's hash or a symbol hash.
pub(super) fn is_demangled(key: &str) -> bool {
    let is_hash = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if key.starts_with('<') {
        let mut brackets = key.split('[').skip(1).filter_map(|rest| rest.split_once("]::"));
        if brackets.any(|(hash, _)| hash.len() > 8 && is_hash(hash)) {
            return true;
        }
    } else if let Some(end) = key.find(|c: char| !c.is_alphanumeric() && c != '_')
        && let Some((hash, _)) = key[end..].strip_prefix('[').and_then(|it| it.split_once("]::"))
    {
        return end > 0 && is_hash(hash);
    }
    let ending = key.len().checked_sub(19).and_then(|start| key.get(start..));
    ending.and_then(|it| it.strip_prefix("::h")).is_some_and(is_hash)
}

/// Returns the path of the function that a demangled symbol instantiates, with a readable impl
/// name. The module is that of the type, or else of the trait, since a name does not give the
/// impl's own.
pub fn demangled_path(name: &str) -> Option<String> {
    let segments = Vec::from_iter(demangled_segments(name)?.iter().map(Segment::to_string));
    Some(segments.join("::")).filter(|path| !path.is_empty())
}

/// Returns the segments of [`demangled_path`].
pub fn demangled_segments(name: &str) -> Option<Vec<Segment>> {
    segments(name, 0)
}

/// One segment of an item's path.
#[derive(Clone, Debug)]
pub enum Segment {
    Name(String),
    Impl(ImplName),
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(f),
            Self::Impl(name) => name.fmt(f),
        }
    }
}

/// Splits at each `separator` that is outside all brackets.
fn split_outside<'t>(text: &'t str, separator: &str) -> Vec<&'t str> {
    let (mut parts, mut depth, mut start) = (Vec::new(), 0_usize, 0);
    for (position, byte) in text.bytes().enumerate() {
        match byte {
            b'<' | b'(' | b'[' | b'{' => depth += 1,
            b'>' if text.as_bytes()[..position].ends_with(b"-") => {}
            b'>' | b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ if depth == 0
                && position >= start
                && text.as_bytes()[position..].starts_with(separator.as_bytes()) =>
            {
                parts.push(&text[start..position]);
                start = position + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

fn segments(path: &str, depth: usize) -> Option<Vec<Segment>> {
    let mut found = Vec::new();
    for (position, segment) in split_outside(path, "::").into_iter().enumerate() {
        let Some(inner) = segment.strip_prefix('<').and_then(|it| it.strip_suffix('>')) else {
            let name = segment.split(['<', '[', '.']).next().unwrap_or_default();
            match name {
                "{{closure}}" => found.push(Segment::Name("{closure#0}".into())),
                _ if name.is_empty() || is_demangled(&format!("::{name}")) => {}
                _ => found.push(Segment::Name(name.to_owned())),
            }
            continue;
        };
        let (self_type, of_trait) = match inner.strip_prefix("impl ") {
            Some(header) => match split_outside(header, " for ")[..] {
                [of_trait, self_type] => (self_type, Some(of_trait)),
                _ => (header, None),
            },
            None if position > 0 => continue,
            None => match split_outside(inner, " as ")[..] {
                [self_type, of_trait] => (self_type, Some(of_trait)),
                _ => (inner, None),
            },
        };
        let Named { mut module, name: self_type } = Named::of(self_type, depth)?;
        if let TypeName::Named(name) = &self_type
            && name.starts_with("{closure")
        {
            return Some([module, vec![Segment::Name(name.clone())]].concat());
        }
        let mut name = ImplName { self_type, of_trait: None };
        if let Some(of_trait) = of_trait {
            let of_trait = Named::of(of_trait, depth)?;
            module = if module.is_empty() { of_trait.module } else { module };
            name.of_trait = Some(of_trait.name.to_string());
        }
        if position == 0 {
            found = module;
        }
        found.push(Segment::Impl(name));
    }
    Some(found)
}

/// A type or trait without its arguments.
struct Named {
    module: Vec<Segment>,
    name: TypeName,
}

impl Named {
    fn of(text: &str, depth: usize) -> Option<Self> {
        let depth = Some(depth + 1).filter(|&depth| depth < MAX_DEPTH)?;
        for prefix in TypeName::PREFIXES {
            if let Some(rest) = text.strip_prefix(prefix) {
                let Self { module, name } = Self::of(split_outside(rest, " + ")[0], depth)?;
                return Some(Self { module, name: name.after(prefix) });
            }
        }
        let name = match text.as_bytes() {
            b"()" => TypeName::Named("()".to_owned()),
            [b'(', ..] => TypeName::Tuple(None),
            [b'[', ..] => TypeName::Sequence(None),
            _ if text.split(['<', ':']).next()?.contains("fn(") || text.starts_with("for<") => {
                TypeName::Function
            }
            _ => {
                let mut module = segments(text, depth)?;
                return Some(Self { name: TypeName::Named(module.pop()?.to_string()), module });
            }
        };
        Some(Self { module: Vec::new(), name })
    }
}

#[test]
fn both_manglings_give_the_name_that_was_written() {
    for (name, path) in [
        ("<app[92a842c621288330]::Hasher>::digest", "app::Hasher::digest"),
        ("app[92a842c621288330]::send::<u8, a[1f]::B>::{closure#1}", "app::send::{closure#1}"),
        (
            "<a[92a842c621288330]::m::Error<fn() -> u8> as core[c1]::fmt::Display>::fmt",
            "a::m::<Error as Display>::fmt",
        ),
        ("<&[u8] as core[c1f1a4ba060b9bfa]::fmt::Debug>::fmt", "core::fmt::<&[_] as Debug>::fmt"),
        (
            "<a[92a842c621288330]::f<()>::{closure#0} as b[1]::FnOnce<()>>::call_once",
            "a::f::{closure#0}",
        ),
        ("alloc::vec::Vec<T,A>::push::h0123456789abcdef", "alloc::vec::Vec::push"),
        (
            "a::<impl b::C for d::É<T>>::f::{{closure}}::h0123456789abcdef",
            "a::<É as C>::f::{closure#0}",
        ),
    ] {
        assert!(is_demangled(name), "{name}");
        assert_eq!(demangled_path(name).unwrap(), path);
    }
    for key in ["app::{{impl}}[2]::run", "<&a::B as c::D>", "[u8]::x", "a::b", ""] {
        assert!(!is_demangled(key), "{key}");
    }
    assert_eq!(demangled_path(&format!("{}a{}", "<".repeat(9999), ">".repeat(9999))), None);
}
