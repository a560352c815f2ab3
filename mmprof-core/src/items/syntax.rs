//! Formats an impl's type and trait as written, without module paths or the impl's own parameters.

use analyzeme::unstable::{ImplName, TypeName};
use syn::{
    Expr, GenericArgument, Generics, ItemImpl, Lit, Path, PathArguments, Type, TypeParamBound,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Modules {
    Dropped,
    /// Keeps modules, to distinguish `From<io::Error>` from `From<fmt::Error>`.
    Kept,
}

pub(super) fn header(item: &ItemImpl, modules: Modules) -> ImplName {
    let printer = TypePrinter { generics: &item.generics, modules };
    let of_trait = item.trait_.as_ref().map(|(_, path, _)| printer.path(path));
    ImplName { self_type: printer.of(&item.self_ty), of_trait }
}

/// Returns the last segment without `r#`, as in rustc's paths.
pub(super) fn last_name(path: &Path) -> String {
    path.segments.last().map(|last| name(&last.ident)).unwrap_or_default()
}

pub(super) fn name(ident: &syn::Ident) -> String {
    syn::ext::IdentExt::unraw(ident).to_string()
}

struct TypePrinter<'a> {
    generics: &'a Generics,
    modules: Modules,
}

impl TypePrinter<'_> {
    fn of(&self, written: &Type) -> TypeName {
        let text = |element| self.of(element).to_string();
        let unknown = || TypeName::Named("_".to_owned());
        match written {
            Type::Path(it) => TypeName::Named(self.path(&it.path)),
            Type::Reference(it) if it.mutability.is_some() => self.of(&it.elem).after("&mut "),
            Type::Reference(it) => self.of(&it.elem).after("&"),
            Type::Ptr(it) if it.mutability.is_some() => self.of(&it.elem).after("*mut "),
            Type::Ptr(it) => self.of(&it.elem).after("*const "),
            Type::Slice(it) => TypeName::Sequence(Some(text(&it.elem))),
            Type::Array(it) => {
                TypeName::Sequence(Some(format!("{}; {}", text(&it.elem), self.constant(&it.len))))
            }
            Type::Tuple(it) if it.elems.is_empty() => TypeName::Named("()".to_owned()),
            Type::Tuple(it) => {
                TypeName::Tuple(Some(Vec::from_iter(it.elems.iter().map(text)).join(", ")))
            }
            Type::Paren(it) => self.of(&it.elem),
            Type::BareFn(_) => TypeName::Function,
            Type::TraitObject(it) => match it.bounds.first() {
                Some(TypeParamBound::Trait(bound)) => {
                    TypeName::Named(self.path(&bound.path)).after("dyn ")
                }
                _ => unknown().after("dyn "),
            },
            _ => unknown(),
        }
    }

    fn constant(&self, written: &Expr) -> String {
        match written {
            Expr::Path(it) => last_name(&it.path),
            Expr::Lit(it) => match &it.lit {
                Lit::Int(number) => number.to_string(),
                Lit::Bool(truth) => truth.value.to_string(),
                _ => "_".to_owned(),
            },
            _ => "_".to_owned(),
        }
    }

    fn path(&self, path: &Path) -> String {
        let own = match self.modules {
            Modules::Dropped => last_name(path),
            Modules::Kept => {
                Vec::from_iter(path.segments.iter().map(|it| name(&it.ident))).join("::")
            }
        };
        let Some(PathArguments::AngleBracketed(list)) =
            path.segments.last().map(|it| &it.arguments)
        else {
            return own;
        };
        let spell = |argument: &GenericArgument| match argument {
            GenericArgument::Type(written) => Some(self.of(written).to_string()),
            GenericArgument::Const(written) => Some(self.constant(written)),
            _ => None,
        };
        let arguments = Vec::from_iter(list.args.iter().filter_map(spell));
        let is_parameter = |text: &String| {
            self.generics.type_params().any(|it| it.ident == text)
                || self.generics.const_params().any(|it| it.ident == text)
        };
        match arguments.iter().all(is_parameter) {
            true => own,
            false => format!("{own}<{}>", arguments.join(", ")),
        }
    }
}

pub(super) fn attributes_of(item: &syn::Item) -> &[syn::Attribute] {
    use syn::Item;
    match item {
        Item::Const(it) => &it.attrs,
        Item::Enum(it) => &it.attrs,
        Item::ExternCrate(it) => &it.attrs,
        Item::Fn(it) => &it.attrs,
        Item::Impl(it) => &it.attrs,
        Item::Macro(it) => &it.attrs,
        Item::Mod(it) => &it.attrs,
        Item::Static(it) => &it.attrs,
        Item::Struct(it) => &it.attrs,
        Item::Trait(it) => &it.attrs,
        Item::Type(it) => &it.attrs,
        Item::Union(it) => &it.attrs,
        Item::Use(it) => &it.attrs,
        _ => &[],
    }
}
