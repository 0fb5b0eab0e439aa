#include "sbom/advisories/scan.h"

#include "sbom/advisories/aliases.h"
#include "sbom/advisories/osv.h"
#include "sbom/packages/table.h"

#define SUMMARY_MAX_LEN 160

/* A component, and the records that have matched it so far. */
struct target {
	const struct component *component;
	const char *ecosystem; /* OSV's name, or NULL */
	const char *version;   /* of the source package, where there is one */
	struct findings matches;
	struct target *next; /* with the same name */
};

struct scan {
	struct arena *arena;
	const struct scan_options *options;
	struct map targets; /* by OSV's ecosystem and name */
	struct map covered; /* the ecosystems that some record is about */
};

static const char *target_key(struct arena *arena, const char *ecosystem, const char *name)
{
	return arena_printf(arena, "%s %s", ecosystem,
			    package_key(arena, package_type_of_osv(ecosystem)->name, name));
}

static struct target *add_targets(struct scan *scan, const struct inventory *inventory)
{
	struct target *targets = arena_array(scan->arena, struct target, inventory->components.len);

	vec_each (component, &inventory->components) {
		struct target *target = &targets[component - inventory->components.items];

		*target = (struct target){ component,
					   osv_ecosystem(scan->arena, inventory, component),
					   component->source_version ?: component->version };
		if (!target->ecosystem || !target->version)
			continue;
		const char *key = target_key(scan->arena, target->ecosystem,
					     component->source_name ?: component->name);

		target->next = map_get(&scan->targets, key);
		map_put(scan->arena, &scan->targets, key, target);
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
		      const cJSON *affected, const char *fixed)
{
	const struct component *component = target->component;
	struct finding finding = {
		.id = arena_strdup(arena, json_text(record, "id")),
		.ecosystem = component->ecosystem,
		.package = component->name,
		.version = component->version,
		.purl = component->purl,
		.source = component->source_name,
		.fixed = arena_strdup(arena, fixed),
		.summary = summarize(arena, record),
	};

	json_copy_strings(arena, json_get(record, "aliases"), &finding.aliases);
	json_copy_strings(arena, json_get(record, "upstream"), &finding.aliases);
	osv_rate(record, affected, &finding);
	vec_push(arena, &target->matches, finding);
}

static bool match_record(void *context, const cJSON *record, struct error *err)
{
	struct scan *scan = context;
	AUTO(arena) scratch = { 0 };
	struct exposure exposure;

	json_each (affected, json_get(record, "affected")) {
		const cJSON *package = json_get(affected, "package");
		const char *ecosystem = json_text(package, "ecosystem"),
			   *name = json_text(package, "name");

		if (!ecosystem || !name || !package_type_of_osv(ecosystem))
			continue;
		if (!map_get(&scan->covered, ecosystem))
			map_add(scan->arena, &scan->covered, arena_strdup(scan->arena, ecosystem));
		if (json_text(record, "withdrawn"))
			continue;
		struct target *target =
			map_get(&scan->targets, target_key(&scratch, ecosystem, name));

		for (; target; target = target->next) {
			if (!osv_evaluate(affected, target->component->ecosystem, target->version,
					  &exposure, err))
				return false;
			if (exposure.affected)
				add_match(scan->arena, target, record, affected, exposure.fixed);
		}
	}
	return true;
}

/* Downloads, git trees and base images belong to no ecosystem that advisories are kept for. */
static bool can_have_advisories(const struct component *component)
{
	return component->version && !package_type_named(component->ecosystem)->has_no_advisories;
}

static bool is_waived(const struct scan_options *options, const char *purl_type,
		      const char *osv_name)
{
	vec_each (waived, &options->waived) {
		struct str name = str_from(*waived);

		if (str_is_nocase(name, purl_type) || (osv_name && str_is_nocase(name, osv_name)) ||
		    str_is_nocase(name, package_type_named(purl_type)->osv_name ?: purl_type))
			return true;
	}
	return false;
}

static bool refuse_gap(const struct target *target, struct error *err)
{
	const struct component *component = target->component;

	if (target->ecosystem)
		fail(err, FAULT_INPUT,
		     "the database has no record for %s, so it cannot vouch for %s",
		     target->ecosystem, component->name);
	else if (package_type_named(component->ecosystem)->osv_release)
		fail(err, FAULT_INPUT, "%s cannot be matched: the SBOM names no release of Debian",
		     component->name);
	else
		fail(err, FAULT_INPUT,
		     "%s cannot be matched: imgbuild knows Debian, PyPI and npm, not %s",
		     component->name, component->ecosystem);
	return fail_hint(err, "%sleave those packages unscanned with --waive %s",
			 target->ecosystem ? "add its records with another --db, or " : "",
			 component->ecosystem);
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	int order = COMPARE(b->severity, a->severity) ?: COMPARE(b->score, a->score);

	return order ?: strcmp(a->id, b->id) ?: strcmp(a->purl, b->purl);
}

static bool conclude(struct scan *scan, struct target *targets, size_t count,
		     struct scan_result *out, struct error *err)
{
	for (struct target *target = targets; target < targets + count; target++) {
		const struct component *component = target->component;

		if (!can_have_advisories(component)) {
			strings_push(scan->arena, &out->unscanned, component->purl);
		} else if (target->ecosystem && map_get(&scan->covered, target->ecosystem)) {
			aliases_merge(scan->arena, &target->matches,
				      ecosystem_order(component->ecosystem), &out->findings);
			out->packages++;
		} else if (is_waived(scan->options, component->ecosystem, target->ecosystem)) {
			strings_push(scan->arena, &out->unscanned, component->purl);
			strings_push(scan->arena, &out->waived, component->ecosystem);
		} else {
			return refuse_gap(target, err);
		}
	}
	strings_sort_unique(&out->waived);
	vec_sort(&out->findings, compare_findings);
	return true;
}

bool scan_run(struct arena *arena, const struct scan_options *options,
	      const struct inventory *const *inventories, size_t count, struct scan_result *results,
	      struct error *err)
{
	struct scan scan = { arena, options };
	struct target **targets = arena_array(arena, struct target *, count);
	struct database_facts database;

	for (size_t i = 0; i < count; i++)
		targets[i] = add_targets(&scan, inventories[i]);
	if (!osv_database_read(&options->database, match_record, &scan, &database, err))
		return false;
	for (size_t i = 0; i < count; i++) {
		results[i] = (struct scan_result){ options->now, database,
						   inventory_digest(inventories[i]) };
		if (!conclude(&scan, targets[i], inventories[i]->components.len, &results[i], err))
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
	struct scan_result merged = { results->scanned_at, results->database };
	struct map standing = { 0 }, suppressed = { 0 };

	if (count == 1)
		return *results;
	for (const struct scan_result *result = results; result < results + count; result++) {
		merged.packages += result->packages;
		strings_extend(arena, &merged.waived, &result->waived);
		strings_extend(arena, &merged.unscanned, &result->unscanned);
		add_new_findings(arena, &standing, &merged.findings, &result->findings);
		add_new_findings(arena, &suppressed, &merged.suppressed, &result->suppressed);
	}
	strings_sort_unique(&merged.waived);
	strings_sort_unique(&merged.unscanned);
	return merged;
}

void scan_list_exports(struct arena *arena, const struct scan_options *options,
		       const struct inventory *inventory, struct strings *paths)
{
	vec_each (component, &inventory->components) {
		const char *ecosystem = osv_ecosystem(arena, inventory, component);

		if (ecosystem && !is_waived(options, component->ecosystem, ecosystem))
			strings_pushf(arena, paths, "%.*s/all.zip", (int)strcspn(ecosystem, ":"),
				      ecosystem);
	}
	strings_sort_unique(paths);
}

/* By source, so that a library whose package is renamed does not look fixed. */
static const char *finding_key(struct arena *arena, const struct finding *finding, const char *name)
{
	return arena_printf(
		arena, "%s %s", name,
		package_key(arena, finding->ecosystem, finding->source ?: finding->package));
}

struct findings findings_missing_from(struct arena *arena, const struct findings *findings,
				      const struct findings *other)
{
	AUTO(arena) scratch = { 0 };
	struct findings missing = { 0 };
	struct map ids = { 0 }, aliases = { 0 };

	vec_each (finding, other) {
		map_add(&scratch, &ids, finding_key(&scratch, finding, finding->id));
		vec_each (alias, &finding->aliases)
			map_add(&scratch, &aliases, finding_key(&scratch, finding, *alias));
	}
	vec_each (finding, findings) {
		const char *key = finding_key(&scratch, finding, finding->id);
		bool found = map_get(&ids, key) || map_get(&aliases, key);

		/* Not alias against alias: two CVEs may share the advisory that fixed both. */
		vec_each (alias, &finding->aliases)
			found |= map_get(&ids, finding_key(&scratch, finding, *alias)) != NULL;
		if (!found)
			vec_push(arena, &missing, *finding);
	}
	return missing;
}
