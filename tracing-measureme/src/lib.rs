#![doc = include_str!("../README.md")]

mod fields;
mod sites;
mod spans;

use fields::{EventFields, Fields};
use measureme::{EventId, Profiler, StringComponent, current_thread_id};
use sites::SiteNames;
use spans::{Entry, OpenSpan, OpenSpans};
use std::fmt;
use std::ops::Deref;
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

/// Records to a profiler that it holds as `P`, such as `&'static Profiler` or `Arc<Profiler>`.
///
/// ```
/// use std::sync::Arc;
/// use tracing_subscriber::prelude::*;
///
/// let profiler = Arc::new(measureme::Profiler::builder().write_to(std::io::sink())?);
/// let layer = tracing_measureme::MeasuremeLayer::new(Arc::clone(&profiler));
/// tracing_subscriber::registry().with(layer).init();
/// tracing::info_span!("work").in_scope(|| tracing::info!("half way"));
/// // A global subscriber is never dropped, so finish the profile yourself.
/// assert_eq!(profiler.finish()?.events, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct MeasuremeLayer<P> {
    profiler: P,
    spans: OpenSpans,
}

struct FromBeforeFork;

impl<P: Deref<Target = Profiler>> MeasuremeLayer<P> {
    /// A layer that takes every span and event that the subscriber's filters let through.
    pub fn new(profiler: P) -> Self {
        Self { profiler, spans: OpenSpans::default() }
    }

    fn event_id(&self, label: StringComponent<'_>, fields: &Fields) -> EventId {
        EventId::from_label(match label {
            StringComponent::Ref(label) if fields.as_str().is_empty() => label,
            _ => {
                self.profiler.alloc_unkept_string(&[label, StringComponent::Value(fields.as_str())])
            }
        })
    }

    #[inline]
    fn try_enter(&self, id: &Id) -> Result<(), FromBeforeFork> {
        let thread_id = current_thread_id();
        let enter = |span: &mut OpenSpan| {
            if !self.owns(span.names) {
                return Err(FromBeforeFork);
            }
            // This only reads the clock.
            let timing = self.profiler.start_recording_interval_event_detached(
                span.names.kind,
                span.id,
                thread_id,
            );
            Ok(span.enter(Entry { thread_id, timing }))
        };
        if let Some(span) = self.spans.change(id, enter).transpose()?.flatten() {
            self.profiler.record_span_start(span.id, span.start);
        }
        Ok(())
    }

    fn owns(&self, names: SiteNames) -> bool {
        names.profiler == self.profiler.serial()
    }

    /// Starts a span anew in a forked child, whose profiler has other ids and another time scale.
    #[cold]
    fn adopt(&self, id: &Id) {
        let inherited = self.spans.change(id, |span| (span.site, span.fields.clone()));
        let Some((Some(site), fields)) = inherited else { return };
        let names = SiteNames::of(site, &self.profiler);
        let event_id = self.event_id(StringComponent::Ref(names.label), &fields);
        let start = self.profiler.span_start();
        self.spans.change(id, |span| {
            (span.names, span.id, span.start) = (names, event_id, start);
            span.times_entered = 0;
        });
    }
}

impl<P: Deref<Target = Profiler> + 'static, S: Subscriber> Layer<S> for MeasuremeLayer<P> {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, _: Context<'_, S>) {
        let names = SiteNames::of(attributes.metadata(), &self.profiler);
        let mut fields = Fields::from_spare();
        attributes.record(&mut fields);
        let event_id = self.event_id(StringComponent::Ref(names.label), &fields);
        let start = self.profiler.span_start();
        self.spans.insert(id, |span| {
            span.site = Some(attributes.metadata());
            span.names = names;
            span.id = event_id;
            span.start = start;
            span.times_entered = 0;
            span.entries.clear();
            std::mem::swap(&mut span.fields, &mut fields);
        });
        fields.into_spare();
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, _: Context<'_, S>) {
        let mut newer = Fields::default();
        values.record(&mut newer);
        let update = |span: &mut OpenSpan| {
            span.fields.update(&newer);
            (span.names, span.fields.clone())
        };
        let Some((names, fields)) = self.spans.change(id, update) else { return };
        if !self.owns(names) {
            return self.adopt(id);
        }
        let event_id = self.event_id(StringComponent::Ref(names.label), &fields);
        self.spans.change(id, |span| span.id = event_id);
    }

    fn on_enter(&self, id: &Id, _: Context<'_, S>) {
        self.profiler.name_current_thread();
        if self.try_enter(id).is_err() {
            self.adopt(id);
            let _ = self.try_enter(id);
        }
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        if let Some(timing) = self.spans.change(id, |it| it.exit(current_thread_id())).flatten() {
            self.profiler.finish_recording_interval_event(timing);
        }
    }

    fn on_close(&self, id: Id, _: Context<'_, S>) {
        let as_own = |span: &OpenSpan| span.as_async().filter(|_| self.owns(span.names));
        if let Some(span) = self.spans.remove(&id, as_own).flatten() {
            self.profiler.record_span_end(span.id, span.start);
        }
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        self.profiler.name_current_thread();
        let names = SiteNames::of(event.metadata(), &self.profiler);
        let mut fields = EventFields::default();
        event.record(&mut fields);
        let label = match fields.message.as_str() {
            "" => StringComponent::Ref(names.label),
            message => StringComponent::Value(message),
        };
        let id = self.event_id(label, &fields.others);
        self.profiler.record_instant_event(names.kind, id, current_thread_id());
    }
}

impl<P: fmt::Debug> fmt::Debug for MeasuremeLayer<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MeasuremeLayer").field("profiler", &self.profiler).finish_non_exhaustive()
    }
}
