//! The items that are written inside a function.

use syn::visit::{self, Visit};
use syn::{Block, Expr, Item};

/// Returns the items at any depth of `body`, in order. Named constants and statics count as part of
/// the function.
pub(super) fn items_in(body: &Block) -> Vec<&Item> {
    let mut finder = Finder(Vec::new());
    finder.visit_block(body);
    finder.0
}

struct Finder<'a>(Vec<&'a Item>);

impl<'a> Visit<'a> for Finder<'a> {
    fn visit_item(&mut self, item: &'a Item) {
        match item {
            Item::Const(it) if it.ident != "_" => {}
            Item::Static(_) => {}
            _ => self.0.push(item),
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        // rustc numbers the items inside these separately.
        if !matches!(expr, Expr::Async(_) | Expr::Closure(_) | Expr::Const(_)) {
            visit::visit_expr(self, expr);
        }
    }
}
