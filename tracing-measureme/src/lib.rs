#![doc = include_str!("../README.md")]

mod fields;
mod sites;
mod spans;

use fields::{EventFields, Fields};
use measureme::{EventId, Profiler, StringComponent, current_thread_id};
use sites::SiteNames;
use spans::{Entry, Inherited, OpenSpan, OpenSpans};
use std::fmt;
use std::ops::Deref;
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Event, Metadata, Subscriber};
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

impl<P: Deref<Target = Profiler>> MeasuremeLayer<P> {
    /// A layer that takes every span and event that the subscriber's filters let through.
    pub fn new(profiler: P) -> Self {
        Self { spans: OpenSpans::new(profiler.serial()), profiler }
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
    fn spans(&self) -> &OpenSpans {
        self.spans.of(self.profiler.serial())
    }

    /// It leaves `fields` with an earlier span's buffer.
    #[inline]
    fn open(&self, id: &Id, site: &'static Metadata<'static>, fields: &mut Fields) {
        let names = SiteNames::of(site, &self.profiler);
        let event_id = self.event_id(StringComponent::Ref(names.label), fields);
        let start = self.profiler.span_start();
        self.spans().insert(id, |span| {
            span.site = Some(site);
            span.names = names;
            span.id = event_id;
            span.start = start;
            span.times_entered = 0;
            span.entries.clear();
            std::mem::swap(&mut span.fields, fields);
        });
    }

    /// Changes a span. In a forked child, one from before the fork is first started anew.
    #[inline]
    fn change<R>(&self, id: &Id, change: impl Fn(&mut OpenSpan) -> R) -> Option<R> {
        self.spans().change(id, &change).or_else(|| {
            let Inherited { site, mut fields } =
                self.spans.inherited(id, self.profiler.serial())?;
            self.open(id, site, &mut fields);
            self.spans().change(id, &change)
        })
    }
}

impl<P: Deref<Target = Profiler> + 'static, S: Subscriber> Layer<S> for MeasuremeLayer<P> {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, _: Context<'_, S>) {
        let mut fields = Fields::from_spare();
        attributes.record(&mut fields);
        self.open(id, attributes.metadata(), &mut fields);
        fields.into_spare();
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, _: Context<'_, S>) {
        let mut newer = Fields::default();
        values.record(&mut newer);
        let update = |span: &mut OpenSpan| {
            span.fields.update(&newer);
            (span.names.label, span.fields.clone())
        };
        let Some((label, fields)) = self.change(id, update) else { return };
        let event_id = self.event_id(StringComponent::Ref(label), &fields);
        self.change(id, |span| span.id = event_id);
    }

    fn on_enter(&self, id: &Id, _: Context<'_, S>) {
        self.profiler.name_current_thread();
        let thread_id = current_thread_id();
        let enter = |span: &mut OpenSpan| {
            // This only reads the clock.
            let timing = self.profiler.start_recording_interval_event_detached(
                span.names.kind,
                span.id,
                thread_id,
            );
            span.enter(Entry { thread_id, timing })
        };
        if let Some(span) = self.change(id, enter).flatten() {
            self.profiler.record_span_start(span.id, span.start);
        }
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        if let Some(timing) = self.spans().change(id, |it| it.exit(current_thread_id())).flatten() {
            self.profiler.finish_recording_interval_event(timing);
        }
    }

    fn on_close(&self, id: Id, _: Context<'_, S>) {
        if let Some(span) = self.spans().remove(&id, OpenSpan::as_async).flatten() {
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
