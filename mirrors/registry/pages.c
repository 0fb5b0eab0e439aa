#include "mirrors/registry/pages.h"

#include "base/text/encoding.h"
#include "mirrors/registry/client.h"

#define TAGS_PER_PAGE 1000 /* the most that every registry allows */
#define MAX_PAGES 1000
#define MAX_LIST_SIZE (256 * MIB)

const char *registry_next_link(struct arena *arena, const struct http_response *response)
{
	vec_each (header, &response->headers) {
		struct str rest = str_from(*header), target, parameters;

		if (!str_eat_prefix(&rest, "link="))
			continue;
		for (struct str link; str_next(&rest, '<', &link);)
			if (str_cut(link, '>', &target, &parameters) &&
			    str_contains(parameters, "next"))
				return str_dup(arena, target);
	}
	return NULL;
}

bool registry_read_pages(struct arena *arena, struct registry *registry, const char *path,
			 const char *action, struct pages *out, struct error *err)
{
	struct url url = registry->api;
	uint64_t size = 0;

	for (const char *next = path; next;) {
		struct http_response response;

		if (!url_resolve(arena, url.text, next, &url, err) ||
		    !registry_send(arena, registry, &(struct http_request){ .url = url.text },
				   REGISTRY_ATTEMPTS, &response, err))
			return false;
		if (response.status != 200 && !out->len && !http_status_may_pass(response.status)) {
			out->refusal = response;
			return true;
		}
		if (response.status != 200)
			return registry_refuse(registry, &response, action, err);
		if (out->len == MAX_PAGES || (size += response.body.len) > MAX_LIST_SIZE)
			return fail(err, FAULT_INPUT, "cannot %s: the list does not end", action);
		vec_push(arena, out, response.body);
		next = registry_next_link(arena, &response);
	}
	return true;
}

static bool parse_tags(struct arena *arena, struct str page, struct strings *out, struct error *err)
{
	AUTO_JSON list = NULL;
	const cJSON *tags;

	*out = (struct strings){ 0 };
	if (!json_parse(page, &list, err))
		return false;
	if (cJSON_IsNull(json_get(list, "tags")))
		return true;
	if (!json_need_array(list, "tags", &tags, err))
		return false;
	json_copy_strings(arena, tags, out);
	return out->len == (size_t)cJSON_GetArraySize(tags) ||
	       fail(err, FAULT_INPUT, "\"tags\" must hold only strings");
}

/*
 * A registry need not link to the next page when it has filled the one that was asked for. One
 * that knows no paging sends the same tags again.
 */
static bool read_tags(struct registry *registry, struct error *err)
{
	struct registry_tags *known = &registry->tags;
	struct arena *arena = known->arena;
	struct pages pages = { 0 };
	const char *last = NULL;

	for (size_t parsed = 0;;) {
		const char *path = arena_printf(arena, "tags/list?n=%d%s%s", TAGS_PER_PAGE,
						last ? "&last=" : "", last ?: "");
		struct strings tags = { 0 };

		if (!registry_read_pages(arena, registry, path, "list the tags", &pages, err))
			return false;
		for (; parsed < pages.len; parsed++) {
			if (!parse_tags(arena, pages.items[parsed], &tags, err))
				return fail_within(err, "the list of tags");
			vec_each (tag, &tags)
				if (strstr(*tag, RECORD_TAG_INFIX) && reference_is_tag(*tag))
					strings_push(arena, &known->records, *tag);
		}
		if (tags.len != TAGS_PER_PAGE || streq(last, tags.items[tags.len - 1]))
			break;
		last = percent_encode(arena, tags.items[tags.len - 1], "");
	}
	known->is_current = true;
	known->refusal = pages.refusal;
	return true;
}

bool registry_record_tags(struct arena *arena, struct registry *registry, const char *prefix,
			  struct strings *out, struct http_response *refusal, struct error *err)
{
	struct registry_tags *known = &registry->tags;
	bool is_known = true;

	pthread_mutex_lock(&known->mutex);
	if (!known->is_current) {
		arena_release(known->arena);
		known->records = (struct strings){ 0 };
		known->refusal = (struct http_response){ 0 };
		is_known = read_tags(registry, err);
	}
	vec_each (tag, &known->records)
		if (starts_with(*tag, prefix))
			strings_push(arena, out, arena_strdup(arena, *tag));
	*refusal = (struct http_response){ .status = known->refusal.status,
					   .body = str_from(str_dup(arena, known->refusal.body)) };
	pthread_mutex_unlock(&known->mutex);
	return is_known;
}
