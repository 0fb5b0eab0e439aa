#include "base/xml.h"

#include <limits.h>

/* Newer versions deprecate XML_GetCurrentLineNumber() for a function that older ones lack. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

const char *xml_attribute(const char **attributes, const char *name)
{
	for (; *attributes; attributes += 2)
		if (streq(*attributes, name))
			return attributes[1];
	return NULL;
}

bool xml_parse(XML_Parser parser, struct str text)
{
	if (text.len > INT_MAX)
		out_of_memory();
	return XML_Parse(parser, text.ptr, (int)text.len, true) == XML_STATUS_OK;
}

unsigned long xml_error_line(XML_Parser parser)
{
	return XML_GetCurrentLineNumber(parser);
}

const char *xml_error_text(XML_Parser parser)
{
	return XML_ErrorString(XML_GetErrorCode(parser));
}
