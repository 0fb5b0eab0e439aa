#include "provenance/repositories.h"

static const char *const words[] = {
	[LEFTOVERS_UNKNOWN] = "unknown",
	[LEFTOVERS_FOUND] = "found",
	[LEFTOVERS_NONE] = "none",
};

cJSON *examined_repository_to_json(const struct examined_repository *repository)
{
	return JSON_OBJECT({ "platform", json_string(repository->platform) },
			   { "path", json_string(repository->path) },
			   { "head", json_string(repository->head) },
			   { "leftovers", json_string(words[repository->leftovers]) },
			   { "reason", json_string(repository->reason) });
}

struct examined_repository examined_repository_parse(struct arena *arena, const cJSON *json)
{
	struct examined_repository repository = {
		.platform = arena_strdup(arena, json_text(json, "platform")),
		.path = arena_strdup(arena, json_text(json, "path") ?: "a repository"),
		.head = arena_strdup(arena, json_text(json, "head")),
		.reason = arena_strdup(arena, json_text(json, "reason")),
	};

	for (enum leftovers kind = 0; kind < ARRAY_LEN(words); kind++)
		if (streq(json_text(json, "leftovers"), words[kind]))
			repository.leftovers = kind;
	return repository;
}

cJSON *examined_repositories_to_json(const struct examined_repositories *repositories)
{
	cJSON *list = repositories->was_searched ? cJSON_CreateArray() : NULL;

	vec_each (repository, repositories)
		json_append(list, examined_repository_to_json(repository));
	return list;
}

struct examined_repositories examined_repositories_parse(struct arena *arena, const cJSON *json)
{
	struct examined_repositories repositories = { .was_searched = cJSON_IsArray(json) };

	json_each (item, json)
		vec_push(arena, &repositories, examined_repository_parse(arena, item));
	return repositories;
}
