/* The predicate of one record in a channel's history. */
#include "base/text/units.h"
#include "gate/channels/channel.h"

const char *release_action_name(enum release_action action)
{
	static const char *const names[RELEASE_ACTIONS] = {
		[RELEASE_PROMOTE] = "promote",
		[RELEASE_ROLLBACK] = "rollback",
		[RELEASE_DEPRECATE] = "deprecate",
	};

	return names[action];
}

bool digests_contain(const struct digests *digests, const struct digest *digest)
{
	vec_each (member, digests)
		if (digest_eq(member, digest))
			return true;
	return false;
}

static cJSON *digest_if_set(const struct digest *digest)
{
	return digest_is_set(digest) ? json_digest(digest) : NULL;
}

static cJSON *digests_if_any(const struct digests *digests)
{
	cJSON *list = cJSON_CreateArray();

	vec_each (digest, digests)
		json_append(list, json_digest(digest));
	return json_unless_empty(list);
}

cJSON *release_record_to_json(const struct release_record *record)
{
	cJSON *from = record->action == RELEASE_DEPRECATE
			      ? json_string(time_format(record->deprecated_from).text)
			      : NULL;

	return JSON_OBJECT({ "sequence", json_int(record->sequence) },
			   { "action", json_string(release_action_name(record->action)) },
			   { "image", json_digest(&record->image) },
			   { "time", json_string(time_format(record->time).text) },
			   { "reason", json_string(record->reason) }, { "from", from },
			   { "replaces", digest_if_set(&record->replaces) },
			   { "previous", digest_if_set(&record->previous) },
			   { "abandons", digests_if_any(&record->abandons) },
			   { "missing", digests_if_any(&record->missing) });
}

static bool read_optional(const cJSON *json, const char *key, struct digest *out, struct error *err)
{
	return !json_get(json, key) || json_need_digest(json, key, out, err);
}

static bool read_digests(struct arena *arena, const cJSON *json, const char *key,
			 struct digests *out, struct error *err)
{
	const cJSON *list = NULL;

	if (json_get(json, key) && !json_need_array(json, key, &list, err))
		return false;
	json_each (item, list) {
		struct digest digest;

		if (!digest_parse_name(str_from(item->valuestring), &digest))
			return fail(err, FAULT_INPUT, "\"%s\" must hold sha256: digests", key);
		vec_push(arena, out, digest);
	}
	return true;
}

static bool read_links(struct arena *arena, const cJSON *json, struct release_record *out,
		       struct error *err)
{
	if (!read_optional(json, "replaces", &out->replaces, err) ||
	    !read_optional(json, "previous", &out->previous, err))
		return false;
	return read_digests(arena, json, "abandons", &out->abandons, err) &&
	       read_digests(arena, json, "missing", &out->missing, err);
}

bool release_record_parse(struct arena *arena, const cJSON *json, struct release_record *out,
			  struct error *err)
{
	const char *action;

	if (!json_need_text(json, "action", &action, err))
		return false;
	for (out->action = 0; !streq(action, release_action_name(out->action));)
		if (++out->action == RELEASE_ACTIONS)
			return fail(err, FAULT_INPUT, "the action \"%s\" is unknown", action);
	out->reason = arena_strdup(arena, json_text(json, "reason"));
	if (!json_need_uint(json, "sequence", &out->sequence, err) ||
	    !json_need_digest(json, "image", &out->image, err) ||
	    !json_need_time(json, "time", &out->time, err))
		return false;
	if (out->action == RELEASE_DEPRECATE &&
	    !json_need_time(json, "from", &out->deprecated_from, err))
		return false;
	return read_links(arena, json, out, err);
}
