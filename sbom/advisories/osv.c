#include "sbom/advisories/osv.h"

#include "sbom/packages/table.h"
#include "sbom/versions/semver.h"

bool osv_list(const cJSON *holder, const char *key, const cJSON **out, struct error *err)
{
	*out = json_get(holder, key);
	return !*out || cJSON_IsNull(*out) || json_need_array(holder, key, out, err);
}

bool osv_is_withdrawn(const cJSON *record, bool *out, struct error *err)
{
	const cJSON *withdrawn = json_get(record, "withdrawn");
	int64_t date = 0;

	if (withdrawn && !cJSON_IsNull(withdrawn) &&
	    !json_need_time(record, "withdrawn", &date, err))
		return false;
	*out = date > 0; /* programs in Go write the year 1 for "never" */
	return true;
}

/* Where the package lies against a version in a record, leaving out what only one side can say. */
static int side_of(const struct osv_subject *package, version_order *order, const char *bound)
{
	const char *version = package->version;
	AUTO(arena) scratch = { 0 };

	/* "2.1.0+cpu" is a build of 2.1.0, and has its flaws. */
	if (streq(package->type, "pypi") && strchr(version, '+') && !strchr(bound, '+'))
		version = str_dup(&scratch, (struct str){ version, strcspn(version, "+") });
	/* Some distributions' records leave the epoch out. */
	if (streq(package->type, "rpm") && (package->lacks_epoch || !strchr(bound, ':')))
		return order(version_without_epoch(version), version_without_epoch(bound));
	return order(version, bound);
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
					 { .kind = kind,
					   .version = json_text(json, keys[kind]),
					   .order = order,
					   .place = out->len });
		if (out->len == before)
			return fail(
				err, FAULT_INPUT,
				"an event is none of introduced, fixed, last_affected and limit");
	}
	vec_sort(out, compare_events);
	vec_each (event, out)
		if (event->kind == INTRODUCED)
			return true;
	return fail(err, FAULT_INPUT, "a range has no \"introduced\" event");
}

static bool is_endless(const struct event *event)
{
	return event->kind == LIMIT && streq(event->version, "*");
}

/* Records are known to have a commit or a word in the place of a version. */
static bool can_be_ordered(const struct events *events, const char *type)
{
	vec_each (event, events)
		if (!is_endless(event) && !version_is_exact(type, event->version))
			return false;
	return true;
}

static bool is_within_limits(const struct events *events, const struct osv_subject *package)
{
	bool limited = false;

	vec_each (event, events) {
		if (event->kind != LIMIT)
			continue;
		if (is_endless(event) || side_of(package, event->order, event->version) < 0)
			return true;
		limited = true;
	}
	return !limited;
}

/* The schema's section "Evaluation". */
static struct exposure evaluate_events(const struct events *events,
				       const struct osv_subject *package)
{
	const char *fixed = NULL;
	bool affected = false;

	if (!can_be_ordered(events, package->type))
		return (struct exposure){ .kind = UNDECIDED };
	vec_each (event, events) {
		int side = is_beginning(event) ? 1 : side_of(package, event->order, event->version);

		if (event->kind == INTRODUCED && side >= 0)
			affected = true;
		else if ((event->kind == FIXED && side >= 0) ||
			 (event->kind == LAST_AFFECTED && side > 0))
			affected = false;
		else if (event->kind == FIXED && !fixed)
			fixed = event->version;
	}
	if (affected && is_within_limits(events, package))
		return (struct exposure){ .kind = AFFECTED, .fixed = fixed };
	return (struct exposure){ .kind = UNAFFECTED };
}

/* Without a range of versions, it is undecided. */
static bool evaluate_ranges(const cJSON *ranges, const struct osv_subject *package,
			    struct exposure *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	bool is_first = true;

	*out = (struct exposure){ .kind = UNDECIDED };
	json_each (range, ranges) {
		const char *type = json_text(range, "type");
		struct events events = { 0 };

		if (streq(type, "GIT")) /* its commits come spelled out in "versions" */
			continue;
		if (!streq(type, "SEMVER") && !streq(type, "ECOSYSTEM"))
			return fail(err, FAULT_INPUT, "a range has the unknown type \"%s\"",
				    type ?: "");
		version_order *order =
			streq(type, "SEMVER") ? semver_compare : ecosystem_order(package->type);

		if (!read_events(&scratch, range, order, &events, err))
			return false;
		struct exposure exposure = evaluate_events(&events, package);

		if (is_first || exposure.kind > out->kind || (exposure.fixed && !out->fixed))
			*out = exposure;
		is_first = false;
	}
	return true;
}

bool osv_evaluate(const cJSON *affected, const struct osv_subject *package, struct exposure *out,
		  struct error *err)
{
	version_order *order = ecosystem_order(package->type);
	const cJSON *ranges, *versions;

	if (!osv_list(affected, "ranges", &ranges, err) ||
	    !osv_list(affected, "versions", &versions, err) ||
	    !evaluate_ranges(ranges, package, out, err))
		return false;
	json_each (listed, versions) {
		if (!cJSON_IsString(listed))
			return fail(err, FAULT_INPUT, "\"versions\" must hold only strings");
		if (out->kind == AFFECTED || !version_is_exact(package->type, listed->valuestring))
			continue;
		out->kind = side_of(package, order, listed->valuestring) ? UNAFFECTED : AFFECTED;
	}
	return true;
}
