/* Turning 8-bit text whose encoding nobody has named into UTF-8.
 *
 * Such text is taken a field at a time, where a field is what lies between two line ends, quotes or
 * usual delimiters. A field that is valid UTF-8 stays as it is, and any other is Windows-1252. The
 * choice is not made once for a whole file, because the first byte beyond ASCII may come anywhere
 * in a pipe, and because a file that several programs have written may have both encodings.
 */
#ifndef CMILL_FORMAT_UNLABELLED_TEXT_H
#define CMILL_FORMAT_UNLABELLED_TEXT_H

#include "os/converter.h"

enum {
    MAX_UTF8_GROWTH = 3,        /* bytes of UTF-8 that one byte of Windows-1252 can become */
    MAX_UNFINISHED_SIZE = 4096, /* a field with more bytes than this may be taken in pieces */
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static inline bool is_utf8_continuation(char byte) {
    return (byte & 0xc0) == 0x80;
}

/* Returns the first byte that does not begin a valid UTF-8 character, or `end` if all are valid. */
const char *cmill_utf8_valid_end(const char *at, const char *end);

/* Returns where to cut a block of text that more will follow, so that its last field is converted
 * in one piece with the rest of that field. At most MAX_UNFINISHED_SIZE bytes lie after the cut. */
const char *cmill_unlabelled_cut(const char *start, const char *end);

/* Converts all of the input. The output needs room for MAX_UTF8_GROWTH times as many bytes.
 * `windows_1252` starts zeroed and is opened when it is first needed; the caller closes it. */
cmill_status cmill_unlabelled_convert(text_converter *windows_1252, conversion *work,
                                      cmill_error *error);

#endif
