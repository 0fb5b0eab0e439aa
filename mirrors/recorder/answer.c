#include "mirrors/recorder/answer.h"

#include "base/text/pairs.h"

const char *answer_key(struct arena *arena, const struct answer *answer)
{
	return arena_printf(arena, "%s %s %s", answer->method, answer->url, answer->variant ?: "");
}

struct answer answer_copy(struct arena *arena, const struct answer *answer)
{
	struct answer copy = *answer;
	const char **texts[] = { &copy.method,	    &copy.url,	      &copy.variant,	&copy.via,
				 &copy.git_objects, &copy.git_commit, &copy.git_shallow };

	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		*texts[i] = arena_strdup(arena, *texts[i]);
	copy.headers = (struct strings){ 0 };
	vec_each (header, &answer->headers)
		strings_push(arena, &copy.headers, arena_strdup(arena, *header));
	return copy;
}

const char *answer_location(struct arena *arena, const struct answer *answer)
{
	struct str url = str_from(answer->url);

	return str_dup(arena, str_take_until(&url, "?"));
}

static int compare_answers(const void *left, const void *right)
{
	const struct answer *a = left, *b = right;

	return strcmp(a->url, b->url)
		?: strcmp(a->method, b->method)
		?: strcmp(a->variant ?: "", b->variant ?: "");
}

static cJSON *answer_json(const struct answer *answer)
{
	bool has_body = digest_is_set(&answer->body.digest);

	return JSON_OBJECT(
		{ "url", json_string(answer->url) }, { "method", json_string(answer->method) },
		{ "variant", json_string(answer->variant) }, { "status", json_int(answer->status) },
		{ "headers", pairs_to_json(&answer->headers) }, { "via", json_string(answer->via) },
		{ "body", has_body ? json_digest(&answer->body.digest) : NULL },
		{ "size", json_int((int64_t)answer->body.size) },
		{ "commit", json_string(answer->git_commit) },
		{ "objects", json_string(answer->git_objects) },
		{ "depth", answer->git_depth ? json_int((int64_t)answer->git_depth) : NULL },
		{ "shallow", json_string(answer->git_shallow) },
		{ "pinned", answer->is_pinned ? json_bool(true) : NULL },
		{ "kept", answer->is_kept ? json_bool(true) : NULL });
}

struct str answers_format(struct arena *arena, struct answers *answers)
{
	AUTO(arena) scratch = { 0 };
	AUTO(buf) text = { 0 };

	vec_sort(answers, compare_answers);
	buf_putc(&text, '[');
	vec_each (answer, answers) {
		AUTO_JSON line = answer_json(answer);

		buf_puts(&text, answer == answers->items ? "\n" : ",\n");
		buf_put_str(&text, json_print(&scratch, line));
	}
	buf_puts(&text, "\n]\n");
	return buf_keep(arena, &text);
}

static bool parse_answer(struct arena *arena, const cJSON *item, struct answer *out,
			 struct error *err)
{
	struct answer answer = { .variant = json_text(item, "variant"),
				 .via = json_text(item, "via"),
				 .git_commit = json_text(item, "commit"),
				 .git_objects = json_text(item, "objects"),
				 .git_shallow = json_text(item, "shallow"),
				 .is_pinned = cJSON_IsTrue(json_get(item, "pinned")),
				 .is_kept = cJSON_IsTrue(json_get(item, "kept")) };
	bool has_body = json_get(item, "body");
	uint64_t status;

	if (!json_need_text(item, "url", &answer.url, err) ||
	    !json_need_text(item, "method", &answer.method, err))
		return false;
	if (!json_need_uint(item, "status", &status, err) ||
	    !json_need_uint(item, "size", &answer.body.size, err))
		return false;
	if ((has_body && !json_need_digest(item, "body", &answer.body.digest, err)) ||
	    (json_get(item, "depth") && !json_need_uint(item, "depth", &answer.git_depth, err)))
		return false;
	if (status < 200 || status > 499)
		return fail(err, FAULT_INPUT, "%s has a status that is never recorded", answer.url);
	if (has_body != (answer.is_pinned || answer.is_kept))
		return fail(err, FAULT_INPUT, "%s does not say where its body is", answer.url);
	answer.status = (long)status;
	pairs_from_json(arena, json_get(item, "headers"), &answer.headers);
	*out = answer_copy(arena, &answer);
	return true;
}

bool answers_parse(struct arena *arena, struct str text, struct answers *out, struct error *err)
{
	AUTO_JSON list = NULL;

	*out = (struct answers){ 0 };
	if (!json_parse(text, &list, err))
		return false;
	if (!cJSON_IsArray(list))
		return fail(err, FAULT_INPUT, "expected a list of answers");
	json_each (item, list) {
		struct answer answer;

		if (out->len == MAX_ANSWERS)
			return fail(err, FAULT_INPUT, "has more than %d answers", MAX_ANSWERS);
		if (!parse_answer(arena, item, &answer, err))
			return false;
		vec_push(arena, out, answer);
	}
	return true;
}
