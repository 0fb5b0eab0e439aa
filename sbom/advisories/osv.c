#include "sbom/advisories/osv.h"

#include "sbom/packages/table.h"
#include "sbom/versions/semver.h"

const char *osv_ecosystem(struct arena *arena, const struct inventory *inventory,
			  const struct component *component)
{
	const struct package_type *type = package_type_named(component->ecosystem);

	if (!type->osv_release)
		return type->osv_name;
	const char *release = type->osv_release(arena, &inventory->os);

	return release ? arena_printf(arena, "%s:%s", type->osv_name, release) : NULL;
}

struct event {
	enum {
		INTRODUCED,
		FIXED,
		LAST_AFFECTED,
		LIMIT
	} kind;
	const char *version;
	version_order *order;
	size_t place;
};

struct events {
	VEC_OF(struct event);
};

static bool is_beginning(const struct event *event)
{
	return event->kind == INTRODUCED && streq(event->version, "0");
}

/* Events at one version keep their order: one range may end where the next begins. */
static int compare_events(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	if (is_beginning(a) != is_beginning(b))
		return is_beginning(a) ? -1 : 1;
	return a->order(a->version, b->version) ?: COMPARE(a->place, b->place);
}

static bool read_events(struct arena *arena, const cJSON *range, version_order *order,
			struct events *out, struct error *err)
{
	static const char *const keys[] = { "introduced", "fixed", "last_affected", "limit" };
	const cJSON *events;

	if (!json_need_array(range, "events", &events, err))
		return false;
	json_each (json, events) {
		size_t before = out->len;

		for (size_t kind = 0; kind < ARRAY_LEN(keys); kind++)
			if (json_text(json, keys[kind]))
				vec_push(arena, out,
					 { kind, json_text(json, keys[kind]), order, out->len });
		if (out->len == before)
			return fail(
				err, FAULT_INPUT,
				"an event is none of introduced, fixed, last_affected and limit");
	}
	vec_sort(out, compare_events);
	return true;
}

static bool is_within_limits(const struct events *events, const char *version)
{
	bool limited = false;

	vec_each (event, events) {
		if (event->kind != LIMIT)
			continue;
		if (streq(event->version, "*") || event->order(version, event->version) < 0)
			return true;
		limited = true;
	}
	return !limited;
}

/* The schema's section "Evaluation". */
static struct exposure evaluate_events(const struct events *events, const char *version)
{
	struct exposure exposure = { 0 };

	vec_each (event, events) {
		int side = is_beginning(event) ? 1 : event->order(version, event->version);

		if (event->kind == INTRODUCED && side >= 0)
			exposure.affected = true;
		else if ((event->kind == FIXED && side >= 0) ||
			 (event->kind == LAST_AFFECTED && side > 0))
			exposure.affected = false;
		else if (event->kind == FIXED && !exposure.fixed)
			exposure.fixed = event->version;
	}
	exposure.affected &= is_within_limits(events, version);
	return exposure;
}

bool osv_evaluate(const cJSON *affected, const char *purl_type, const char *version,
		  struct exposure *out, struct error *err)
{
	version_order *own_order = ecosystem_order(purl_type);
	AUTO(arena) scratch = { 0 };

	*out = (struct exposure){ 0 };
	json_each (range, json_get(affected, "ranges")) {
		const char *type = json_text(range, "type");
		struct events events = { 0 };

		if (streq(type, "GIT")) /* its commits come spelled out in "versions" */
			continue;
		if (!streq(type, "SEMVER") && !streq(type, "ECOSYSTEM"))
			return fail(err, FAULT_INPUT, "a range has the unknown type \"%s\"",
				    type ?: "");
		if (!read_events(&scratch, range,
				 streq(type, "SEMVER") ? semver_compare : own_order, &events, err))
			return false;
		struct exposure exposure = evaluate_events(&events, version);

		if (exposure.affected && (!out->affected || !out->fixed))
			*out = exposure;
	}
	json_each (listed, json_get(affected, "versions"))
		if (!out->affected && cJSON_IsString(listed))
			out->affected = !own_order(version, listed->valuestring);
	return true;
}

static int best_score(const cJSON *holder)
{
	int best = -1;

	json_each (rating, json_get(holder, "severity")) {
		int score = cvss3_score(json_text(rating, "score"));

		best = score > best ? score : best;
	}
	return best;
}

void osv_rate(const cJSON *record, const cJSON *affected, struct finding *finding)
{
	const cJSON *specific = json_get(affected, "ecosystem_specific");
	const char *const ratings[] = {
		json_text(specific, "severity"), json_text(specific, "urgency"),
		json_text(json_get(affected, "database_specific"), "severity"),
		json_text(json_get(record, "database_specific"), "severity")
	};
	int score = best_score(affected) >= 0 ? best_score(affected) : best_score(record);
	AUTO(error) ignored = { 0 };
	AUTO(arena) scratch = { 0 };

	finding->score = score > 0 ? score : 0;
	finding->severity = severity_of_score(score);
	for (size_t i = 0; i < ARRAY_LEN(ratings) && finding->severity == SEVERITY_UNKNOWN; i++) {
		struct str rating =
			str_from(ratings[i]); /* Debian writes "low**" for a provisional one */

		if (rating.len && !severity_parse(str_dup(&scratch, str_take_until(&rating, "*")),
						  &finding->severity, &ignored))
			finding->severity = SEVERITY_UNKNOWN;
	}
}
