#include "provenance/statement.h"

cJSON *statement_document(const struct subjects *subjects, const char *predicate_type,
			  const cJSON *predicate)
{
	cJSON *list = cJSON_CreateArray();

	vec_each (subject, subjects)
		json_append(list,
			    JSON_OBJECT({ "name", json_string(subject->name) },
					{ "digest",
					  JSON_OBJECT({ "sha256", json_hex(&subject->digest) }) }));
	return JSON_OBJECT({ "_type", json_string("https://in-toto.io/Statement/v1") },
			   { "subject", list }, { "predicateType", json_string(predicate_type) },
			   { "predicate", cJSON_CreateObjectReference(predicate->child) });
}
