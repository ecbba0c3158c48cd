/* Opens a table of text: converts the request to UTF-8, finds the layout and keeps the names. */
#include "base/ascii.h"
#include "base/error.h"
#include "table/table_state.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Converts the names of columns and the comment mark to UTF-8, which the text is in. A terminal or
 * a configuration file may have spelled them in Windows-1252. */
static cmill_status convert_request(text_table *table, cmill_error *error) {
    table_request *request = &table->request;
    const char **strings[MAX_PICKS + 1];
    size_t count = 0, size = 0;
    for (size_t i = 0; i < request->column_count; i++) strings[count++] = &request->columns[i];
    if (request->comment) strings[count++] = &request->comment;
    if (count == 0) return CMILL_OK;
    for (size_t i = 0; i < count; i++) size += MAX_UTF8_GROWTH * strlen(*strings[i]) + 1;
    table->request_strings = malloc(size);
    if (!table->request_strings) return FAIL_MEMORY(error, "the names of columns");

    conversion work = {.to = table->request_strings, .to_end = table->request_strings + size};
    text_converter converter = {0};
    cmill_status status = CMILL_OK;
    for (size_t i = 0; i < count && status == CMILL_OK; i++) {
        work.from = *strings[i];
        work.from_end = work.from + strlen(work.from);
        *strings[i] = work.to;
        status = cmill_unlabelled_convert(&converter, &work, error);
        *work.to++ = '\0';
    }
    cmill_converter_close(&converter);
    return status;
}

/* Deals with a first line that the user gave. If too little of the preview lies below it to show
 * the layout, the layout is found from the rows above it, and those rows are then left out. */
static cmill_status place_first_line(text_table *table, cmill_error *error) {
    const text_window *preview = &table->text.window;
    table->first_line = table->request.first_line;
    const ptrdiff_t left = preview->end - cmill_start_of_line(preview, table->first_line);
    if (table->first_line > 1 && preview->is_last && left == 0)
        return FAIL_INPUT(error,
                          PATH_FORMAT " has no line %" PRIu64 "; give a smaller --first-line",
                          table->text.bytes->file.path, table->first_line);
    if (!preview->is_last && left < MAX_LINE_SIZE / 16) table->request.first_line = 0;
    return CMILL_OK;
}

/* JCAMP-DX looks like a table with comments, but a line holds one x and many scaled samples. */
static cmill_status refuse_jcamp(const text_window *text, cmill_error *error) {
    const char *label = strstr(text->at, "##");
    while (label && !ascii_starts_with_ignoring_case(label, "##JCAMP") &&
           !ascii_starts_with_ignoring_case(label, "##XYDATA=") &&
           !ascii_starts_with_ignoring_case(label, "##XYPOINTS="))
        label = strstr(label + 1, "##");
    if (!label) return CMILL_OK;
    return FAIL_DAMAGED(error, "it is JCAMP-DX, whose lines are not rows of a table; export it as "
                               "CSV, or read it with Python's package jcamp");
}

/* Copies the names of the picked columns out of the window. A doubled quote becomes a single one,
 * and a control character a space. */
static cmill_status keep_names(text_table *table, cmill_error *error) {
    const table_layout *layout = &table->layout;
    size_t size = 1;
    for (size_t i = 0; i < layout->picks.count; i++) size += layout->names[i].size + 1;
    char *to = table->name_strings = malloc(size);
    if (!to) return FAIL_MEMORY(error, "the names of columns");
    for (size_t i = 0; i < layout->picks.count; i++) {
        const text_span name = layout->names[i];
        table->names[i] = to;
        for (size_t at = 0; at < name.size; at++) {
            char byte = name.text[at];
            if (byte == '"' && at + 1 < name.size && name.text[at + 1] == '"') at++;
            if ((uint8_t)byte < ' ' || byte == '\x7f') byte = ' ';
            *to++ = byte;
        }
        *to++ = '\0';
    }
    return CMILL_OK;
}

/* Finds the layout. The one column of y called "all" stands for every column of numbers, unless the
 * table has a column of that name. */
static cmill_status find_layout(text_table *table, table_preview *preview, cmill_error *error) {
    table_request *request = &table->request;
    TRY(refuse_jcamp(&preview->text, error));
    const cmill_status status = cmill_layout_find(preview, &table->layout, error);
    if (!asks_for_all(request) || (status != CMILL_OK && status != CMILL_ERROR_INPUT))
        return status;
    if (status == CMILL_OK && table->layout.shape.is_numeric[table->layout.picks.columns[0]])
        return CMILL_OK;
    request->picks_all = true;
    request->column_count--;
    memmove(request->columns, request->columns + 1, request->column_count * sizeof(char *));
    return cmill_layout_find(preview, &table->layout, error);
}

/* Learns all that the preview can tell, and warns of what has been assumed. */
static cmill_status study_preview(text_table *table, table_preview *preview, cmill_error *error) {
    table_layout *layout = &table->layout;
    value_reader *values = &table->values;
    TRY(find_layout(table, preview, error));
    TRY(keep_names(table, error));
    cmill_error rows_warning = {0}, units_warning = {0}, bracket_warning = {0}, date_warning = {0};
    *values =
        (value_reader){.request = &table->request, .powers = &table->powers, .layout = layout};
    cmill_values_prepare(values, preview, &bracket_warning);
    if (values->first_x < values->width)
        TRY(cmill_times_prepare(&values->times, preview, values->first_x, table->first_line,
                                &date_warning, error));
    if (!table->request.first_line) {
        cmill_header_warn_of_rows(preview, &layout->shape, &layout->top, &rows_warning);
        cmill_header_warn_of_units(&layout->top, &units_warning);
    }
    cmill_error *warnings[] = {&rows_warning,
                               &units_warning,
                               &layout->comma_warning,
                               &layout->columns_warning,
                               &layout->decimal.warning,
                               &bracket_warning,
                               &date_warning};
    for (size_t i = 0; i < COUNT_OF(warnings); i++) cmill_table_warn(table, warnings[i]);
    return CMILL_OK;
}

cmill_status cmill_table_open(text_table **opened, byte_stream *bytes, const table_request *request,
                              cmill_error *error) {
    text_table *table = calloc(1, sizeof *table);
    *opened = table;
    if (!table) return FAIL_MEMORY(error, "a table of text");
    table->request = *request;
    table->row.cells = table->cells;
    cmill_powers_of_ten_fill(&table->powers);
    TRY(convert_request(table, error));
    const cmill_status status =
        cmill_text_open_as_utf8(&table->text, bytes, request->encoding, error);
    TRY(cmill_stream_blame(bytes, status, error));
    TRY(place_first_line(table, error));
    table_preview preview = {.request = &table->request,
                             .text = table->text.window,
                             .walk_cells = table->cells,
                             .split_cells = malloc(MAX_CELLS * sizeof(text_span))};
    if (!preview.split_cells) return FAIL_MEMORY(error, "a table of text");
    const cmill_status studied = study_preview(table, &preview, error);
    free(preview.split_cells);
    TRY(cmill_stream_blame(bytes, studied, error));

    const table_layout *layout = &table->layout;
    table->text.window.at = layout->top.start.start;
    table->next_line = layout->top.start.line;
    /* A word in a picked column is noticed anyway, so these checks matter only if there are other
     * columns. They are not made if the user has said where the data end. */
    table->checks_for_summary = !request->last_line && layout->shape.width > layout->picks.count;
    table->checks_first_cell = layout->shape.is_numeric[0] && !request->last_line &&
                               !cmill_picks_include(&layout->picks, 0);
    return CMILL_OK;
}

void cmill_table_close(text_table *table) {
    if (!table) return;
    cmill_read_ahead_destroy(table->ahead);
    free(table->name_strings);
    free(table->request_strings);
    cmill_text_close(&table->text);
    free(table);
}

void cmill_table_warn(const text_table *table, cmill_error *warning) {
    if (!warning->message[0] || !table->request.warn) return;
    cmill_fail_in(warning, CMILL_ERROR_INPUT, table->text.bytes->file.path);
    table->request.warn(warning->message, table->request.warn_user);
}

table_facts cmill_table_facts(const text_table *table) {
    const value_reader *values = &table->values;
    table_facts facts = {.width = values->width,
                         .columns = table->layout.picks.columns,
                         .names = table->names,
                         .picks_all = table->request.picks_all,
                         .has_settings = table->layout.top.has_settings};
    if (values->first_x == values->width) return facts;
    const column_state *x = &values->columns[values->first_x];
    facts.has_times = x->kind == TIMES;
    facts.x_origin = x->kind == LARGE_INTEGERS ? x->origin.seconds : 0;
    return facts;
}

bool cmill_table_place(const text_table *table, const char *text, double *x) {
    return cmill_values_place(&table->values, text, x);
}

uint64_t cmill_table_line_of(const text_table *table, uint64_t row) {
    return table->lines[row % ROWS_REMEMBERED];
}
