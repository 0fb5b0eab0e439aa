#include "sbom/advisories/scan.h"

#include "sbom/advisories/aliases.h"
#include "sbom/advisories/ecosystems.h"
#include "sbom/advisories/osv.h"
#include "sbom/advisories/rating.h"
#include "sbom/packages/table.h"

#define SUMMARY_MAX_LEN 160

/* A component, and the records that have matched it so far. */
struct target {
	const struct component *component;
	const char *ecosystem; /* OSV's name; NULL if no database could be asked about it */
	struct findings matches, undecided;
};

/* One of a target's names. */
struct listing {
	struct target *target;
	struct osv_subject subject;
	struct listing *next; /* with the same key */
};

struct scan {
	struct arena *arena;
	const struct scan_options *options;
	struct map listings;   /* by listing_key() */
	struct strings types;  /* of the targets */
	struct map ecosystems; /* the facts of each that some record is about, by name */
	uint64_t record_number;
};

struct seen_ecosystem {
	struct ecosystem_facts facts;
	uint64_t last_record; /* so that a record counts once, however many packages it names */
};

/* Without the release. */
static const char *listing_key(struct arena *arena, const char *ecosystem, const char *name)
{
	return arena_printf(arena, "%.*s %s", (int)strcspn(ecosystem, ":"), ecosystem,
			    package_key(arena, osv_type_of(ecosystem), name));
}

static void list_target(struct scan *scan, struct target *target)
{
	const struct osv_subjects subjects =
		subjects_of(scan->arena, target->ecosystem, target->component);

	vec_each (subject, &subjects) {
		const char *key = listing_key(scan->arena, target->ecosystem, subject->name);
		struct listing *listing = arena_new(scan->arena, struct listing);

		*listing = (struct listing){ .target = target,
					     .subject = *subject,
					     .next = map_get(&scan->listings, key) };
		map_put(scan->arena, &scan->listings, key, listing);
	}
	if (!strings_contain(&scan->types, target->component->ecosystem))
		strings_push(scan->arena, &scan->types, target->component->ecosystem);
}

static struct target *add_targets(struct scan *scan, const struct inventory *inventory)
{
	struct target *targets = arena_array(scan->arena, struct target, inventory->components.len);

	vec_each (component, &inventory->components) {
		struct target *target = &targets[component - inventory->components.items];

		*target = (struct target){ .component = component };
		if (component_gap(inventory, component))
			continue;
		target->ecosystem = subject_ecosystem(scan->arena, inventory, component);
		list_target(scan, target);
	}
	return targets;
}

/* Debian's records have only "details", so its beginning has to serve. */
static const char *summarize(struct arena *arena, const cJSON *record)
{
	struct str rest = str_from(json_text(record, "summary") ?: json_text(record, "details")),
		   word;
	AUTO(buf) summary = { 0 };

	while (str_next_word(&rest, &word)) {
		if (summary.len + word.len > SUMMARY_MAX_LEN) {
			buf_puts(&summary, "...");
			break;
		}
		buf_printf(&summary, "%s%.*s", summary.len ? " " : "", STR_ARG(word));
	}
	return summary.len ? buf_keep(arena, &summary).ptr : NULL;
}

static void add_match(struct arena *arena, struct target *target, const cJSON *record,
		      const cJSON *affected, struct exposure exposure)
{
	const struct component *component = target->component;
	struct finding finding = {
		.id = arena_strdup(arena, json_text(record, "id")),
		.ecosystem = component->ecosystem,
		.package = component->name,
		.version = component->version,
		.purl = component->purl,
		.source = component->source_name,
		.fixed = arena_strdup(arena, exposure.fixed),
		.summary = summarize(arena, record),
	};

	json_copy_strings(arena, json_get(record, "aliases"), &finding.aliases);
	json_copy_strings(arena, json_get(record, "upstream"), &finding.aliases);
	rating_apply(record, affected, osv_needs_distribution(component->ecosystem), &finding);
	/* A package that was made to do harm has no good version, unless the record says so. */
	bool is_found = exposure.kind == AFFECTED || finding.rated_by == RATED_AS_MALWARE;

	vec_push(arena, is_found ? &target->matches : &target->undecided, finding);
}

static void note_ecosystem(struct scan *scan, const char *name, int64_t modified)
{
	struct seen_ecosystem *seen = map_get(&scan->ecosystems, name);

	if (!seen) {
		seen = arena_new(scan->arena, struct seen_ecosystem);
		seen->facts.name = arena_strdup(scan->arena, name);
		map_put(scan->arena, &scan->ecosystems, seen->facts.name, seen);
	}
	seen->facts.records += seen->last_record != scan->record_number;
	seen->last_record = scan->record_number;
	if (modified > seen->facts.date)
		seen->facts.date = modified;
}

static bool match_entry(struct scan *scan, const cJSON *record, const cJSON *affected,
			const char *ecosystem, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct exposure exposure;
	const char *name;

	if (!json_need_text(json_get(affected, "package"), "name", &name, err))
		return fail_within(err, "a package of %s", ecosystem);
	const struct listing *listing =
		map_get(&scan->listings, listing_key(&scratch, ecosystem, name));

	for (; listing; listing = listing->next) {
		/* An entry that names no release is about all of them. */
		if (strchr(ecosystem, ':') && !streq(ecosystem, listing->target->ecosystem))
			continue;
		if (!osv_evaluate(affected, &listing->subject, &exposure, err))
			return false;
		if (exposure.kind != UNAFFECTED)
			add_match(scan->arena, listing->target, record, affected, exposure);
	}
	return true;
}

/* Someone's own advisory for "pypi" must not be passed over as one for another ecosystem. */
static bool check_unknown_ecosystem(const struct scan *scan, const char *ecosystem,
				    struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct str rest = str_from(ecosystem);
	const char *name = str_dup(&scratch, str_take_until(&rest, ":"));

	vec_each (type, &scan->types) {
		if (!osv_names_type(name, *type))
			continue;
		fail(err, FAULT_INPUT, "OSV has no ecosystem \"%s\"", name);
		return fail_hint(err, "mend its upper and lower case, as in PyPI, Debian and npm");
	}
	return true;
}

static bool match_record(void *context, const cJSON *record, int64_t modified, struct error *err)
{
	struct scan *scan = context;
	AUTO(arena) scratch = { 0 };
	const cJSON *entries;
	bool is_withdrawn;

	if (!osv_list(record, "affected", &entries, err) ||
	    !osv_is_withdrawn(record, &is_withdrawn, err))
		return false;
	scan->record_number++;
	json_each (affected, entries) {
		const char *ecosystem = json_text(json_get(affected, "package"), "ecosystem");

		if (!ecosystem) /* a repository's commits, and no package */
			continue;
		if (!osv_type_of(ecosystem)) {
			if (!check_unknown_ecosystem(scan, ecosystem, err))
				return false;
			continue;
		}
		ecosystem = osv_ecosystem_fold(&scratch, ecosystem);
		note_ecosystem(scan, ecosystem, modified);
		if (!is_withdrawn && !match_entry(scan, record, affected, ecosystem, err))
			return false;
	}
	return true;
}

static bool refuse_gap(const struct inventory *inventory, const struct coverage_gap *gap,
		       struct error *err)
{
	const char *type = gap->component->ecosystem, *name = gap->component->name;
	AUTO(arena) scratch = { 0 };
	const char *remedy = "";

	switch (gap->kind) {
	case GAP_NO_RECORDS:
		fail(err, FAULT_INPUT,
		     "the database has no advisories for %s, so it cannot vouch for %s",
		     subject_ecosystem(&scratch, inventory, gap->component), name);
		remedy = "add them with another --db, or ";
		break;
	case GAP_NO_RELEASE:
		fail(err, FAULT_INPUT, "%s cannot be matched: the SBOM names no release of %s",
		     name, subject_osv_name(inventory, gap->component));
		break;
	case GAP_UNSUPPORTED:
		fail(err, FAULT_INPUT, "%s cannot be matched: imgbuild knows no advisories for %s",
		     name, osv_needs_distribution(type) ? "its distribution" : type);
		break;
	default:
		fail(err, FAULT_INPUT, "%s cannot be matched: the SBOM gives it %s",
		     gap_title(&scratch, gap), gap_reason(&scratch, gap));
		remedy = arena_printf(
			&scratch,
			"scan an SBOM of what is installed, accept this one with --waive "
			"%s:%s, or ",
			type, name);
	}
	return fail_hint(err, "%sleave those packages unscanned with --waive %s", remedy, type);
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	int order = COMPARE(b->severity, a->severity) ?: COMPARE(b->score, a->score);

	return order ?: strcmp(a->id, b->id) ?: strcmp(a->purl, b->purl);
}

static void count_packages(struct arena *arena, struct scan_result *result,
			   struct ecosystem_facts more)
{
	result->packages += more.packages;
	vec_each (facts, &result->ecosystems) {
		if (streq(facts->name, more.name)) {
			facts->packages += more.packages;
			return;
		}
	}
	vec_push(arena, &result->ecosystems, more);
}

static bool is_among(const struct finding *finding, const struct findings *findings)
{
	vec_each (other, findings)
		if (finding_has_name(other, finding->id) || finding_has_name(finding, other->id))
			return true;
	return false;
}

static void add_target(struct arena *arena, struct target *target, struct ecosystem_facts facts,
		       struct scan_result *out)
{
	version_order *order = ecosystem_order(target->component->ecosystem);
	struct findings undecided = { 0 };

	vec_each (finding, &target->undecided)
		if (!is_among(finding, &target->matches))
			vec_push(arena, &undecided, *finding);
	aliases_merge(arena, &undecided, order, &out->undecided);
	facts.type = target->component->ecosystem;
	facts.packages = 1;
	count_packages(arena, out, facts);
}

static bool conclude(struct scan *scan, const struct inventory *inventory, struct target *targets,
		     struct scan_result *out, struct error *err)
{
	struct arena *arena = scan->arena;

	for (struct target *target = targets; target < targets + inventory->components.len;
	     target++) {
		const char *name = target->ecosystem;
		const struct seen_ecosystem *seen = name ? map_get(&scan->ecosystems, name) : NULL;

		if (seen)
			add_target(arena, target, seen->facts, out);
		else
			strings_push(arena, &out->unscanned, target->component->purl);
		/* An entry for every release matches even where the package's own has no record. */
		aliases_merge(arena, &target->matches,
			      ecosystem_order(target->component->ecosystem), &out->findings);
	}
	const struct coverage_gaps gaps =
		gaps_of_scan(arena, inventory, &out->unscanned, &scan->options->waived);

	vec_each (gap, &gaps) {
		if (gap_needs_waiver(gap))
			return refuse_gap(inventory, gap, err);
		if (gap->waiver)
			strings_push(arena, &out->waived, gap->waiver);
	}
	strings_sort_unique(&out->waived);
	vec_sort(&out->findings, compare_findings);
	scan_find_gaps(arena, out, inventory);
	return true;
}

bool scan_run(struct arena *arena, const struct scan_options *options,
	      const struct inventory *const *inventories, size_t count, struct scan_result *results,
	      struct error *err)
{
	struct scan scan = { .arena = arena, .options = options };
	struct target **targets = arena_array(arena, struct target *, count);
	struct database_facts database;

	for (size_t i = 0; i < count; i++)
		targets[i] = add_targets(&scan, inventories[i]);
	if (!osv_database_read(&options->database, match_record, &scan, &database, err))
		return false;
	for (size_t i = 0; i < count; i++) {
		results[i] = (struct scan_result){ .scanned_at = options->now,
						   .database = database,
						   .inventory = inventory_digest(inventories[i]) };
		if (!conclude(&scan, inventories[i], targets[i], &results[i], err))
			return false;
	}
	return true;
}

static void add_new_findings(struct arena *arena, struct map *seen, struct findings *merged,
			     const struct findings *more)
{
	vec_each (finding, more)
		if (map_add(arena, seen,
			    arena_printf(arena, "%s %s/%s %s", finding->id, finding->ecosystem,
					 finding->package, finding->version)))
			vec_push(arena, merged, *finding);
	vec_sort(merged, compare_findings);
}

struct scan_result scan_results_merge(struct arena *arena, const struct scan_result *results,
				      size_t count)
{
	struct scan_result merged = { .scanned_at = results->scanned_at,
				      .database = results->database };
	struct map standing = { 0 }, suppressed = { 0 }, undecided = { 0 };

	if (count == 1)
		return *results;
	for (const struct scan_result *result = results; result < results + count; result++) {
		vec_each (facts, &result->ecosystems)
			count_packages(arena, &merged, *facts);
		vec_each (gap, &result->gaps)
			vec_push(arena, &merged.gaps, *gap);
		strings_extend(arena, &merged.waived, &result->waived);
		strings_extend(arena, &merged.unscanned, &result->unscanned);
		add_new_findings(arena, &standing, &merged.findings, &result->findings);
		add_new_findings(arena, &suppressed, &merged.suppressed, &result->suppressed);
		add_new_findings(arena, &undecided, &merged.undecided, &result->undecided);
	}
	strings_sort_unique(&merged.waived);
	strings_sort_unique(&merged.unscanned);
	return merged;
}

void scan_list_exports(struct arena *arena, const struct scan_options *options,
		       const struct inventory *inventory, struct strings *paths)
{
	vec_each (component, &inventory->components) {
		if (component_gap(inventory, component) ||
		    waiver_for(arena, &options->waived, inventory, component))
			continue;
		const char *ecosystem = subject_ecosystem(arena, inventory, component);

		strings_pushf(arena, paths, "%.*s/all.zip", (int)strcspn(ecosystem, ":"),
			      ecosystem);
	}
	strings_sort_unique(paths);
}
