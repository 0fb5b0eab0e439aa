#include "audit/trace.h"
#include "base/text/text.h"
#include "cli/audit_operand.h"
#include "cli/command.h"
#include "cli/plans.h"
#include "cli/report/table.h"

#define MOST_DEPENDENTS_SHOWN 6

struct why_args {
	const char *platform;
};

static const char *entry_text(struct arena *arena, const struct trace *trace)
{
	const struct tree_entry *entry = trace->entry;
	const char *layer =
		trace->layer ? pairs_get(&trace->layer->annotations, ANNOTATION_LAYER) : NULL;
	struct strings facts = { 0 };

	if (entry->link)
		strings_pushf(arena, &facts, "a link to %s", entry->link);
	else
		strings_pushf(arena, &facts, "mode %04o, owner %u:%u", entry->mode & 07777,
			      entry->uid, entry->gid);
	if (S_ISREG(entry->mode))
		strings_pushf(arena, &facts, "%s, %s", cell_size(arena, entry->content.size),
			      cell_digest(arena, &entry->content.digest));
	if (trace->layer)
		strings_pushf(arena, &facts, "in the layer %s",
			      layer ?: cell_digest(arena, &trace->layer->blob.digest));
	return strings_join(arena, &facts, ", ");
}

static const char *package_text(struct arena *arena, const struct component *component)
{
	bool has_source = component->source_name && !streq(component->source_name, component->name);

	return arena_printf(arena, "%s%s%s (%s%s%s)", component->name,
			    component_stated_version(component) ? " " : "",
			    component_stated_version(component) ?: "", component->ecosystem,
			    has_source ? ", source " : "",
			    has_source ? component->source_name : "");
}

static const char *source_text(struct arena *arena, const struct trace *trace)
{
	if (trace->chain.len)
		return arena_printf(arena, "comes from %s",
				    package_text(arena, trace->chain.items[0]));
	if (!trace->origin)
		return "has no recorded origin";
	if (trace->origin->kind == ORIGIN_SCRIPTS)
		return arena_printf(arena, "was written by package scripts (%s)",
				    trace->origin->text);
	return arena_printf(arena, "comes from %s", trace->origin->text);
}

static void show_other_dependents(struct app *app, const struct trace *trace)
{
	struct strings names = { 0 };

	vec_each (dependent, &trace->dependents)
		if (trace->chain.len < 2 || *dependent != trace->chain.items[1])
			strings_push(&app->arena, &names, (*dependent)->name);
	if (names.len > MOST_DEPENDENTS_SHOWN) {
		names.items[MOST_DEPENDENTS_SHOWN - 1] = arena_printf(
			&app->arena, "and %zu more", names.len - MOST_DEPENDENTS_SHOWN + 1);
		names.len = MOST_DEPENDENTS_SHOWN;
	}
	if (names.len)
		app_print(app, "  %s is also needed by %s", trace->chain.items[0]->name,
			  strings_join(&app->arena, &names, ", "));
}

static void show(struct app *app, const struct trace *trace)
{
	static const char *const anchors[] = {
		[ANCHOR_REQUESTED] = "asked for at",
		[ANCHOR_ESSENTIAL] = "one of Debian's Essential packages, brought by",
		[ANCHOR_BASE] = "part of the base image, named at",
		[ANCHOR_UNKNOWN] = "brought by",
	};
	const struct citation *citation = &trace->citation;
	struct arena *arena = &app->arena;

	print_in_tone(app, TONE_HEADING,
		      trace->entry ? trace->entry->path
				   : package_text(arena, trace->chain.items[0]));
	if (trace->entry) {
		app_print(app, "  %s", entry_text(arena, trace));
		app_print(app, "  %s", source_text(arena, trace));
	}
	for (size_t i = 1; i < trace->chain.len; i++)
		app_print(app, "  needed by %s", package_text(arena, trace->chain.items[i]));
	if (citation->line)
		app_print(app, "  %s %s:%u: %s", anchors[trace->anchor], citation->file,
			  citation->line, citation->text);
	show_other_dependents(app, trace);
}

/* The lines that are cited are those in the image's evidence. */
static void warn_if_edited(struct app *app, const struct sources *sources, const char *image)
{
	const char *path = app->operands.items[0];
	AUTO(error) ignored = { 0 };
	struct str text;

	if (!sources->files.len ||
	    !text_read_file(&app->arena, path, sources->files.items->text.len * 4, &text,
			    &ignored) ||
	    !str_eq(text, sources->files.items->text))
		report(app->reporter, REPORT_WARNING, "%s was not built from %s as it is now",
		       image, path);
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct why_args *args = arguments;
	const char *image = app->operands.items[0], *query = app->operands.items[1];
	struct arena *arena = &app->arena;
	struct snapshot snapshot;
	struct sources sources;
	struct traces traces;

	if (!plans_find_output(app, &image, err) ||
	    !audit_operand_read(app, image, args->platform, &snapshot, err) ||
	    !sources_read(arena, &snapshot, &sources, err))
		return false;
	if (*query == '/' && !snapshot.manifest)
		return fail(err, FAULT_USAGE, "only an image has paths, and %s is not one",
			    snapshot.label);
	if (image != app->operands.items[0])
		warn_if_edited(app, &sources, image);
	if (*query == '/' && !(app_open_store(app, err) &&
			       snapshot_read_files(arena, &snapshot, &app->store, app->jobs, err)))
		return false;
	if (!(*query == '/' ? trace_path : trace_package)(arena, &snapshot, &sources, query,
							  &traces, err))
		return false;
	if (app->json) {
		app_print_json(app, traces_to_json(&traces));
		return true;
	}
	vec_each (trace, &traces) {
		if (trace != traces.items)
			print_in_tone(app, TONE_PLAIN, "");
		show(app, trace);
	}
	return true;
}

static const struct flag flags[] = {
	{ "platform", FLAG_TEXT, offsetof(struct why_args, platform), "PLATFORM",
	  "the platform to look in" },
	{ 0 },
};

const struct command why_command = {
	.name = "why",
	.operands = "IMAGE PATH|PACKAGE",
	.min_operands = 2,
	.max_operands = 2,
	.summary = "Show which line added a file or package",
	.details = "A PATH starts with \"/\". A PACKAGE is NAME, NAME@VERSION, TYPE:NAME or a\n"
		   "purl.\n"
		   "IMAGE may also be a Dockerfile, which means its image in out/.",
	.uses = USES_CACHE | USES_REGISTRY,
	.flags = flags,
	.args_size = sizeof(struct why_args),
	.run = run,
};
