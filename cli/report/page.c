#include "cli/report/page.h"

#include "base/text/units.h"
#include "cli/report/findings.h"
#include "sbom/licenses/license.h"

#define MOST_BARS 15
#define MOST_LICENSES 3

static const enum tone change_tones[CHANGE_KINDS] = {
	[CHANGE_REHASHED] = TONE_ALARM,	    [CHANGE_DOWNGRADED] = TONE_CAUTION,
	[CHANGE_RELICENSED] = TONE_CAUTION, [CHANGE_ADDED] = TONE_GOOD,
	[CHANGE_REMOVED] = TONE_BAD,
};

static void add_side(struct arena *arena, struct page *page, const char *role,
		     const struct snapshot *side)
{
	const struct inventory *inventory = &side->inventory;

	table_add(arena, &page->sides, TONE_PLAIN,
		  &STRINGS(role, side->label, side->manifest ? "image" : inventory->format,
			   cell_digest(arena, &inventory->digest),
			   count_of(arena, inventory->components.len, "package"),
			   inventory->size ? cell_size(arena, inventory->size) : NULL));
}

static const char *license_cell(struct arena *arena, const struct package_change *change)
{
	if (change->license_changed)
		return arena_printf(arena, "%s -> %s", change->from->license, change->to->license);
	if (change->kind != CHANGE_ADDED)
		return NULL;
	struct strings terms = license_terms(arena, change->to->license);

	/* Debian lists the licence of every source file, which can run to dozens. */
	return terms.len > MOST_LICENSES
		       ? arena_printf(arena, "%s and %zu more", terms.items[0], terms.len - 1)
		       : change->to->license;
}

static const char *version_cell(const struct component *component)
{
	return component ? component_stated_version(component) ?: "(no version)" : NULL;
}

static void add_packages(struct arena *arena, struct page *page,
			 const struct package_changes *changes)
{
	struct table table = { .title = "Packages",
			       .summary = arena_printf(arena, "%s; %zu unchanged",
						       package_changes_summary(arena, changes),
						       changes->unchanged),
			       .numeric = 1 << 5 };

	table_name_columns(arena, &table,
			   &STRINGS("Change", "Package", "Type", "From", "To", "Size", "Licence"));
	vec_each (change, changes) {
		const struct component *either = package_change_subject(change);

		table_add(arena, &table, change_tones[change->kind],
			  &STRINGS(change_kind_name(change->kind), either->name, either->ecosystem,
				   version_cell(change->from), version_cell(change->to),
				   cell_growth(arena, change->growth),
				   license_cell(arena, change)));
		if (change->kind == CHANGE_REHASHED)
			strings_pushf(arena, &page->alarms,
				      "SAME VERSION, DIFFERENT HASH: %s %s was %s and is now %s",
				      either->name, version_cell(either),
				      component_hash(arena, change->from),
				      component_hash(arena, change->to));
		if (change->growth)
			vec_push(arena, &page->bars,
				 { .label = either->name, .growth = change->growth });
	}
	for (enum change_kind kind = 0; kind < CHANGE_KINDS; kind++)
		if (changes->counts[kind])
			vec_push(arena, &page->tiles,
				 { .value = arena_printf(arena, "%zu", changes->counts[kind]),
				   .label = change_kind_name(kind),
				   .tone = change_tones[kind] });
	vec_push(arena, &page->tiles,
		 { .value = arena_printf(arena, "%zu", changes->unchanged), .label = "unchanged" });
	vec_push(arena, &page->tables, table);
}

static void add_advisories(struct arena *arena, struct page *page,
			   const struct comparison *comparison)
{
	const struct findings *introduced = &comparison->introduced, *fixed = &comparison->fixed;
	const struct scan_result *after = &comparison->after;

	vec_push(arena, &page->tables,
		 findings_table(arena, "Advisories introduced", introduced, false));
	vec_push(arena, &page->tables, findings_table(arena, "Advisories fixed", fixed, true));
	vec_push(arena, &page->tiles,
		 { .value = arena_printf(arena, "%zu", introduced->len),
		   .label = "advisories introduced",
		   .tone = introduced->len ? TONE_BAD : TONE_PLAIN });
	vec_push(arena, &page->tiles,
		 { .value = arena_printf(arena, "%zu", fixed->len),
		   .label = "advisories fixed",
		   .tone = fixed->len ? TONE_GOOD : TONE_PLAIN });
	strings_pushf(arena, &page->notes, "Open in %s: %s, by %s.", comparison->to->label,
		      findings_summary(arena, &after->findings),
		      database_text(arena, &after->database));
	const struct strings gaps = gaps_summary(arena, &after->gaps);

	vec_each (gap, &gaps)
		strings_pushf(arena, &page->notes, "Not scanned: %s.", *gap);
}

static void add_score(struct arena *arena, struct page *page, const struct score_change *change)
{
	struct table table = { .title = change->harness,
			       .summary = score_change_summary(arena, change),
			       .numeric = 1 << 2 | 1 << 3 };

	table_name_columns(arena, &table, &STRINGS("Change", "Task", "From", "To"));
	vec_each (flip, &change->flips)
		table_add(arena, &table, flip->to < flip->from ? TONE_BAD : TONE_GOOD,
			  &STRINGS(flip->to < flip->from ? "worse" : "better", flip->task,
				   score_text(arena, flip->from), score_text(arena, flip->to)));
	vec_push(arena, &page->tables, table);
	if (!change->is_comparable)
		return;
	double gain = change->to->value - change->from->value;

	vec_push(arena, &page->tiles,
		 { .value = arena_printf(arena, "%+.4g", gain),
		   .label = change->harness,
		   .tone = gain < 0 ? TONE_BAD : TONE_PLAIN });
}

static void add_settings(struct arena *arena, struct page *page, const char *title,
			 const struct setting_changes *changes)
{
	struct table table = { .title = title, .summary = count_of(arena, changes->len, "change") };

	table_name_columns(arena, &table, &STRINGS("Setting", "From", "To"));
	vec_each (change, changes)
		table_add(arena, &table, TONE_PLAIN,
			  &STRINGS(change->name, change->from ?: "(not set)",
				   change->to ?: "(not set)"));
	if (changes->len)
		vec_push(arena, &page->tables, table);
}

static void add_files(struct arena *arena, struct page *page, const struct comparison *comparison)
{
	struct table table = { .title = "Files",
			       .summary = comparison->files.len
						  ? count_of(arena, comparison->files.len, "change")
						  : "no file changed",
			       .numeric = 1 << 2 };

	table_name_columns(arena, &table, &STRINGS("Change", "Path", "Size"));
	vec_each (change, &comparison->files) {
		const struct file_change *file = &change->file;

		if (change == comparison->files.items || change[-1].origin != change->origin)
			table_add(arena, &table, TONE_HEADING,
				  &STRINGS(origin_text(change->origin) ?: "(origin not recorded)"));
		table_add(arena, &table,
			  !file->from ? TONE_GOOD
			  : !file->to ? TONE_BAD
				      : TONE_PLAIN,
			  &STRINGS(file_change_text(arena, file), file->path,
				   cell_growth(arena, file_change_growth(file))));
	}
	vec_push(arena, &page->tables, table);
}

static void add_sizes(struct arena *arena, struct page *page, const struct comparison *comparison)
{
	uint64_t before = comparison->from->inventory.size, after = comparison->to->inventory.size;

	if (before && after && before != after) {
		const char *growth = cell_growth(arena, (int64_t)(after - before));

		vec_push(arena, &page->tiles, { .value = growth, .label = "installed size" });
		strings_pushf(arena, &page->notes, "Installed size: %s.", growth);
	}
	if (comparison->download)
		strings_pushf(arena, &page->notes, "A machine that has %s downloads %s of %s.",
			      comparison->from->label, cell_size(arena, comparison->download),
			      cell_size(arena, snapshot_packed_size(comparison->to)));
}

static int compare_bars(const void *left, const void *right)
{
	const struct bar *a = left, *b = right;

	return COMPARE(llabs(b->growth), llabs(a->growth)) ?: strcmp(a->label, b->label) ?: COMPARE(a->growth, b->growth);
}

static void note_gaps(struct arena *arena, struct page *page, const struct snapshot *side)
{
	vec_each (gap, &side->inventory.gaps)
		strings_pushf(arena, &page->notes,
			      "%s may have more packages than were compared: %s (%s).", side->label,
			      gap->path, gap->reason);
}

struct page page_of_comparison(struct arena *arena, const struct comparison *comparison)
{
	struct page page = { .title = arena_printf(arena, "Changes from %s to %s",
						   comparison->from->label, comparison->to->label),
			     .sides = { .numeric = 1 << 4 | 1 << 5, .keeps_aligned = true } };

	add_side(arena, &page, "From", comparison->from);
	add_side(arena, &page, "To", comparison->to);
	add_packages(arena, &page, &comparison->packages);
	vec_each (change, &comparison->scores)
		add_score(arena, &page, change);
	if (comparison->scores.len)
		strings_push(arena, &page.notes,
			     "Scores are the newest attached, whoever signed them; `verify` checks "
			     "that.");
	add_sizes(arena, &page, comparison);
	if (comparison->has_advisories)
		add_advisories(arena, &page, comparison);
	add_settings(arena, &page, "Config", &comparison->config);
	add_settings(arena, &page, "Contract", &comparison->contract);
	if (comparison->has_files)
		add_files(arena, &page, comparison);
	else if (comparison->layers_differ && !comparison->packages.len)
		strings_push(arena, &page.notes,
			     "The layers differ; --files compares what is in them.");
	if (comparison_sole_platform(comparison))
		strings_pushf(arena, &page.notes, "This is %s only; --platform picks another.",
			      comparison_sole_platform(comparison));
	if (comparison->unlockable)
		strings_pushf(arena, &page.notes,
			      "Left out, as a lock does not list what a base image or another "
			      "package brings: %s.",
			      count_of(arena, comparison->unlockable, "package"));
	note_gaps(arena, &page, comparison->from);
	note_gaps(arena, &page, comparison->to);
	vec_sort(&page.bars, compare_bars);
	page.bars.len = page.bars.len < MOST_BARS ? page.bars.len : MOST_BARS;
	return page;
}

void page_print_text(struct app *app, const struct page *page)
{
	table_print(app, &page->sides);
	if (page->alarms.len)
		print_in_tone(app, TONE_PLAIN, "");
	vec_each (alarm, &page->alarms)
		print_in_tone(app, TONE_ALARM, arena_printf(&app->arena, "!!! %s", *alarm));
	vec_each (table, &page->tables)
		table_print(app, table);
	if (page->notes.len)
		print_in_tone(app, TONE_PLAIN, "");
	vec_each (note, &page->notes)
		app_print(app, "%s", *note);
}
