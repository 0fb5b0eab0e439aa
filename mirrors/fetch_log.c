#include "mirrors/fetch_log.h"

#include "base/io/file.h"
#include "base/json/json.h"
#include "base/text/units.h"

#include <fcntl.h>
#include <time.h>

bool fetch_log_open(struct fetch_log *log, const char *path, struct error *err)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);

	if (fd < 0)
		return fail_errno(err, "cannot open the fetch log %s", path);
	*log = (struct fetch_log){ path, fd };
	return true;
}

void fetch_log_release(struct fetch_log *log)
{
	if (log->path)
		fd_release(&log->fd);
	log->path = NULL;
}

bool fetch_log_write(const struct fetch_log *log, const struct fetch_record *record,
		     struct error *err)
{
	if (!log || !log->path)
		return true;
	AUTO(arena) scratch = { 0 };
	const struct http_response *response = record->response;
	const char *outcome = record->was_refused ? "refused"
			      : record->error	  ? "failed"
						  : "answered";
	AUTO_JSON entry = JSON_OBJECT(
		{ "time", json_string(time_format(time(NULL)).text) },
		{ "mirror", json_string(record->mirror) },
		{ "method", json_string(record->method ?: "GET") },
		{ "url", json_string(record->url->shown) },
		{ "redirected_from", record->from ? json_string(record->from->shown) : NULL },
		{ "outcome", json_string(outcome) },
		{ "status", response->status ? json_int(response->status) : NULL },
		{ "bytes", json_int(response->size) },
		{ "milliseconds", json_int((int64_t)(record->seconds * 1000)) },
		{ "error", json_string(record->error) });
	const char *line = arena_printf(&scratch, "%s\n", json_print(&scratch, entry).ptr);

	/* One appending write keeps lines whole, among threads and processes alike. */
	return fd_write_all(log->fd, line, strlen(line), err) || fail_within(err, "%s", log->path);
}
