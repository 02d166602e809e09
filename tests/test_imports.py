from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and those for type checking count too."""
    graph = grimp.build_graph("mailpane", "api", "workers", "ingest", "index", cache_dir=None)
    imports = {one: graph.find_modules_directly_imported_by(one) for one in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("index.mail_index") < order.index("workers.node") < order.index("api.app")
