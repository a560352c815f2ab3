//! What a package's manifest says about its dependencies and features.

use crate::record::plan::relative;
use crate::record::toml_keys::{Keys, owned};
use crate::recording::Place;
use analyzeme::unstable::without_directories;
use std::path::{Path, PathBuf};

/// A manifest or a configuration file.
#[derive(Clone)]
pub(in crate::record) struct Document {
    /// Its path as a report shows it.
    file: String,
    pub(super) keys: Keys,
}

impl Document {
    pub(in crate::record) fn read(path: &Path, root: &Path) -> Self {
        Self {
            file: without_directories(&relative(path, root)).into_owned(),
            keys: Keys::read(path),
        }
    }

    /// Reads the manifest of the package in `directory`.
    pub(in crate::record) fn manifest(directory: &Path, root: &Path) -> Self {
        Self::read(&directory.join("Cargo.toml"), root)
    }

    pub(super) fn place(&self, key: &[String]) -> Place {
        Place { file: self.file.clone(), line: self.keys.line_of(key), key: key.to_vec() }
    }

    /// Returns the values of the field `name` in the table `key`.
    pub(in crate::record) fn field(&self, key: &[String], name: &str) -> Option<&[String]> {
        Some(&self.keys.get(&[key, &[name.to_owned()]].concat())?.values)
    }

    /// Returns the minor part of the `rust-version` of the package, or of the workspace.
    pub(in crate::record) fn rust_minor(&self) -> Option<u32> {
        let tables = [owned(&["package"]), owned(&["workspace", "package"])];
        let version = tables.iter().find_map(|table| self.field(table, "rust-version")?.first())?;
        version.split('.').nth(1)?.parse().ok()
    }

    fn is(&self, key: &[String], name: &str, value: &str) -> bool {
        self.field(key, name).is_some_and(|it| it == [value])
    }
}

#[derive(Clone)]
pub(in crate::record) struct Manifest {
    pub(super) directory: PathBuf,
    pub(super) document: Document,
    pub(super) dependencies: Vec<Dependency>,
}

#[derive(Clone)]
pub(super) struct Dependency {
    /// The name that the dependent gives it.
    pub(super) name: String,
    pub(super) package: String,
    pub(super) requirement: Option<String>,
    pub(super) path: Option<PathBuf>,
    pub(super) is_optional: bool,
    pub(super) is_dev: bool,
    /// The declaration, and then the one in `[workspace.dependencies]` if it inherits that.
    pub(super) requests: Vec<Request>,
}

/// The features that one declaration asks for.
#[derive(Clone)]
pub(super) struct Request {
    pub(super) place: Place,
    pub(super) features: Vec<String>,
    pub(super) has_default: bool,
}

fn request(document: &Document, key: &[String]) -> Request {
    let is_off = |name| document.is(key, name, "false");
    Request {
        place: document.place(key),
        features: document.field(key, "features").unwrap_or_default().to_vec(),
        has_default: !is_off("default-features")
            && !is_off("default_features")
            && !document.is(key, "workspace", "true"),
    }
}

impl Manifest {
    /// Reads the manifest in `directory`. `workspace` is the root's, which members inherit from.
    pub(in crate::record) fn read(directory: &Path, root: &Path, workspace: &Document) -> Self {
        let document = Document::manifest(directory, root);
        let mut dependencies = Vec::new();
        for (key, entry) in document.keys.iter() {
            let (table, name) = match key {
                [table, name] => (table, name),
                [target, _, table, name] if target == "target" => (table, name),
                _ => continue,
            };
            if !table.ends_with("dependencies") {
                continue;
            }
            let mut requests = vec![request(&document, key)];
            let (mut source, mut source_key, mut version) =
                (&document, key.to_vec(), entry.values.first());
            if document.is(key, "workspace", "true") {
                (source, source_key) = (workspace, owned(&["workspace", "dependencies", name]));
                version = source.keys.get(&source_key).and_then(|it| it.values.first());
                requests.push(request(source, &source_key));
            }
            let base = if requests.len() > 1 { root } else { directory };
            let text = |field| source.field(&source_key, field).and_then(|it| it.first());
            dependencies.push(Dependency {
                name: name.clone(),
                package: text("package").unwrap_or(name).clone(),
                requirement: version.or(text("version")).cloned(),
                path: text("path").and_then(|it| base.join(it).canonicalize().ok()),
                is_optional: document.is(key, "optional", "true"),
                is_dev: table.starts_with("dev"),
                requests,
            });
        }
        Self { directory: directory.to_owned(), document, dependencies }
    }

    /// Returns what a feature turns on, or `None` if the manifest does not list it.
    pub(super) fn feature(&self, name: &str) -> Option<&[String]> {
        self.document.field(&owned(&["features"]), name)
    }

    /// Returns the directories of its path dependencies and patches, as they are written.
    pub(in crate::record) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let is_path = |key: &[String]| match key {
            [.., table, _, field] => {
                field == "path"
                    && (table.ends_with("dependencies") || key[0] == "patch" || key[0] == "replace")
            }
            _ => false,
        };
        let entries = self.document.keys.iter().filter(move |(key, _)| is_path(key));
        entries.map(|(_, entry)| self.directory.join(entry.text()))
    }

    pub(super) fn name(&self) -> String {
        self.document.field(&owned(&["package"]), "name").unwrap_or_default().concat()
    }

    pub(super) fn library_root(&self) -> PathBuf {
        self.directory.join(self.library_field("path").map_or("src/lib.rs", |it| it))
    }

    pub(super) fn library_field(&self, name: &str) -> Option<&String> {
        self.document.field(&owned(&["lib"]), name)?.first()
    }
}
