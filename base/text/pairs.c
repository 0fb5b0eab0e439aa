#include "base/text/pairs.h"

const char *pairs_get(const struct strings *pairs, const char *key)
{
	vec_each (pair, pairs)
		if (starts_with(*pair, key) && (*pair)[strlen(key)] == '=')
			return *pair + strlen(key) + 1;
	return NULL;
}

void pairs_set(struct arena *arena, struct strings *pairs, const char *pair)
{
	size_t key_len = strcspn(pair, "=") + 1;

	vec_each (old, pairs) {
		if (strncmp(*old, pair, key_len) == 0) {
			*old = pair;
			return;
		}
	}
	strings_push(arena, pairs, pair);
}

cJSON *pairs_to_json(const struct strings *pairs)
{
	AUTO(arena) scratch = { 0 };
	cJSON *object = cJSON_CreateObject();

	vec_each (pair, pairs) {
		struct str key, value;

		str_cut(str_from(*pair), '=', &key, &value);
		json_add(object, str_dup(&scratch, key), json_string(value.ptr));
	}
	return json_unless_empty(object);
}

void pairs_from_json(struct arena *arena, const cJSON *object, struct strings *out)
{
	json_each (member, object)
		if (member->string && cJSON_IsString(member) && !strchr(member->string, '='))
			strings_pushf(arena, out, "%s=%s", member->string, member->valuestring);
}
