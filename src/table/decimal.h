/* Finding whether a table's decimal mark is a point or a comma.
 *
 * A number "proves" a mark if it can be read with that one and not with the other. So 1.5 proves
 * the point, but 1.234 proves nothing, since its point could set off thousands.
 */
#ifndef CMILL_TABLE_DECIMAL_H
#define CMILL_TABLE_DECIMAL_H

#include "table/header.h"

typedef struct {
    char mark;           /* '.' or ',', or 0 while no number has proved either */
    bool trusts_point;   /* whether 1.234 may be taken as a fraction while there is no mark */
    bool has_groups;     /* whether it is beyond doubt that 1,234 or 1.234 may mean thousands */
    cmill_error warning; /* its message is empty if there is nothing to say */
} decimal_style;

/* Looks through the data in the preview for the decimal mark. The first number in a picked column
 * that proves a mark decides. If there is none, the first in any other column does. */
void cmill_decimal_find(const table_preview *preview, const table_shape *shape,
                        const column_picks *picks, row_place start, decimal_style *style);

/* Returns the mark that this cell proves, or 0. */
char cmill_decimal_mark_of(text_span cell);

#endif
