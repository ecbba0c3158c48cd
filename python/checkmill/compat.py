"""Adapters that take the place of PyLate's and fast-plaid's classes, by a change of import.

    from checkmill import compat as indexes     in place of: from pylate import indexes
    from checkmill import compat as search      in place of: from fast_plaid import search
    from checkmill.compat import filtering      in place of: from fast_plaid import filtering

They keep an index's documents in a `plaid.Collection`, which is the subfolder `checkmill` of the
index's folder. If the folder is itself a collection, they use that. Each call happens whole or not
at all, and any number of threads and processes may use one index.

An index that PyLate or fast-plaid has left in the folder is imported at its first use. Their files
are never changed, and may be deleted afterwards. If they change those files later, the index is
imported again, unless the collection has changed too. That raises `FileChangedError`.

Documents and queries may be arrays or tensors, of any type and on any device. A document's rows are
scaled to unit length, and its rows of zeros are left out. An empty subset finds nothing.
"""

import sys as _sys

from . import _compat_filtering as filtering
from ._compat_fast_plaid import FastPlaid
from ._compat_pylate import PLAID

__all__ = ["PLAID", "FastPlaid", "filtering"]

# This lets `import checkmill.compat.filtering` work, in the way that `import os.path` does.
_sys.modules[f"{__name__}.filtering"] = filtering
