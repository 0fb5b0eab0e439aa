#include "provenance/statement.h"

#define STATEMENT_V1 "https://in-toto.io/Statement/v1"
#define STATEMENT_V0 "https://in-toto.io/Statement/v0.1"

cJSON *statement_document(const struct subjects *subjects, const char *predicate_type,
			  const cJSON *predicate)
{
	cJSON *list = cJSON_CreateArray();

	vec_each (subject, subjects)
		json_append(list, resource_to_json(subject->name, &subject->digest));
	return JSON_OBJECT(
		{ "_type", json_string(STATEMENT_V1) }, { "subject", list },
		{ "predicateType", json_string(predicate_type) },
		{ "predicate", cJSON_IsRaw(predicate)
				       ? json_verbatim(predicate->valuestring)
				       : cJSON_CreateObjectReference(predicate->child) });
}

cJSON *resource_to_json(const char *name, const struct digest *digest)
{
	if (!digest_is_set(digest))
		return NULL;
	return JSON_OBJECT({ "name", json_string(name) },
			   { "digest", JSON_OBJECT({ "sha256", json_hex(digest) }) });
}

struct digest resource_digest(const cJSON *resource)
{
	struct digest digest;

	return digest_parse_hex(str_from(json_text(json_get(resource, "digest"), "sha256")),
				&digest)
		       ? digest
		       : (struct digest){ 0 };
}

bool statement_parse(struct arena *arena, const cJSON *statement, struct subjects *subjects,
		     const char **predicate_type, struct error *err)
{
	const char *version, *type;
	const cJSON *list;

	if (!json_need_text(statement, "_type", &version, err) ||
	    !json_need_text(statement, "predicateType", &type, err) ||
	    !json_need_array(statement, "subject", &list, err))
		return false;
	if (!streq(version, STATEMENT_V1) && !streq(version, STATEMENT_V0))
		return fail(err, FAULT_INPUT, "\"%.80s\" is no known kind of statement", version);
	json_each (item, list) {
		struct subject subject = { .name = arena_strdup(arena, json_text(item, "name")),
					   .digest = resource_digest(item) };

		if (digest_is_set(&subject.digest))
			vec_push(arena, subjects, subject);
	}
	*predicate_type = arena_strdup(arena, type);
	return true;
}
