#include "mirrors/registry/vendor.h"

#include "base/text/units.h"
#include "mirrors/mirrors_file.h"
#include "mirrors/registry/client.h"

struct registries {
	struct vendor_registries vendors;
	const struct strings *names;
	const struct registry_settings *settings;
	pthread_mutex_t mutex;
	struct arena *arena;
	struct repository **opened;
	_Atomic bool *is_down;
};

static bool open_once(struct registries *self, size_t index, struct registry **out,
		      struct error *err)
{
	struct repository *repository;
	struct reference reference;

	pthread_mutex_lock(&self->mutex);
	if (!self->opened[index] &&
	    reference_parse(self->arena, self->names->items[index], &reference, err) &&
	    registry_open(self->arena, self->settings, &reference, &repository, err))
		self->opened[index] = repository;
	*out = (struct registry *)self->opened[index];
	pthread_mutex_unlock(&self->mutex);
	return *out;
}

static bool download(struct registry *registry, const struct fetcher *fetcher,
		     const struct blob *wanted, bool *is_found, struct error *err)
{
	AUTO(store_writer) writer = { .store = fetcher->store };
	AUTO(arena) scratch = { 0 };
	const struct http_request request = {
		.url = arena_printf(&scratch, "%sblobs/%s", registry->api.text,
				    digest_name(&wanted->digest).text),
		.sink = store_sink(&writer),
		.max_size = wanted->size ?: mirror_defaults().max_size,
	};
	struct http_response response = { 0 };
	double started = monotonic_seconds();
	struct blob stored;
	struct url url;

	if (!url_parse(&scratch, request.url, &url, err))
		return false;
	bool is_answered =
		registry_send(&scratch, registry, &request, REGISTRY_ATTEMPTS, &response, err);
	const struct fetch_record record = { .mirror = registry->repository.name,
					     .url = &url,
					     .response = &response,
					     .error = is_answered ? NULL : err->message,
					     .seconds = monotonic_seconds() - started };

	if (!fetch_log_write(fetcher->log, &record, err) || !is_answered)
		return false;
	if (response.status == 404)
		return true;
	if (response.status != 200)
		return registry_refuse(registry, &response, "read a vendored file", err);
	*is_found = true;
	return store_commit(&writer, &wanted->digest, &stored, err);
}

static bool get(const struct vendor_registries *vendors, const struct fetcher *fetcher,
		const struct blob *wanted, struct error *err)
{
	struct registries *self = (struct registries *)vendors;

	fail(err, FAULT_UNAVAILABLE, "no vendor repository holds %s",
	     digest_name(&wanted->digest).text);
	error_set_hint(err, "run `imgbuild vendor` for this lock again");
	for (size_t i = 0; i < self->names->len; i++) {
		AUTO(error) fault = { 0 };
		struct registry *registry;
		bool is_found = false;

		if (self->is_down[i]) {
			fail(err, FAULT_UNAVAILABLE, "%s cannot be reached", self->names->items[i]);
			continue;
		}
		if (!open_once(self, i, &registry, &fault) ||
		    !download(registry, fetcher, wanted, &is_found, &fault)) {
			self->is_down[i] = fault.fault == FAULT_UNAVAILABLE && !is_found;
			if (!fetcher->offline)
				report(fetcher->reporter, REPORT_WARNING, "%s: %s",
				       self->names->items[i], fault.message);
			error_move(err, &fault);
		} else if (is_found) {
			error_release(err);
			return true;
		}
	}
	return false;
}

const struct vendor_registries *vendor_registries_new(struct arena *arena,
						      const struct mirrors *mirrors,
						      const struct registry_settings *settings)
{
	const struct strings *names = mirrors_vendor_registries(mirrors);

	if (!names->len)
		return NULL;
	struct registries *self = arena_new(arena, struct registries);

	*self = (struct registries){ .vendors.get = get,
				     .names = names,
				     .settings = settings,
				     .mutex = PTHREAD_MUTEX_INITIALIZER,
				     .arena = arena_new_child(arena),
				     .opened = arena_array(arena, struct repository *, names->len),
				     .is_down = arena_array(arena, _Atomic bool, names->len) };
	return &self->vendors;
}
