import pytest

from index.state.database import open_database, sqlite_url
from index.state.stores import Stores
from index.state.users import Users
from tests.clock import SimulatedClock
from workers.child_process import Children
from workers.options import NodeOptions
from workers.pdf import seal
from workers.pdf.documents import LIMITS, PROGRAM, Documents
from workers.pdf.shapes import SetField, Spot, Viewing
from workers.pdf.signing import Intent, Signing


class Desk:
    """One user's way to the PDF services."""

    def __init__(self, home, children, **options):
        options = NodeOptions(home, "a secret for tests", "https://mail.example.com", **options)
        self.clock = SimulatedClock()
        self.engine = open_database(sqlite_url(home / "state.db"))
        self.user = Users(self.engine, self.clock).ensure("ada")
        stores = Stores(self.engine, self.clock, options.secret_key)
        self.documents = Documents(stores, options)
        self.documents.children = children
        self.signing = Signing(stores, self.documents, options, self.clock)

    def open(self, content, password=""):
        document, report = self.documents.open(self.user, "form.pdf", content, password, Viewing())
        self.id = document.id
        return report

    @property
    def document(self):
        return self.documents.store.get(self.user, self.id)

    def edit(self, *ops, may_invalidate=False, **values):
        ops = [*ops, *(SetField(name, value) for name, value in values.items())]
        return self.documents.edit(self.user, self.id, ops, Viewing(), may_invalidate)[1]

    def sign(self, spot=None, name="Ada Lovelace", may_invalidate=False):
        waiting = self.signing.request(self.document, spot or Spot(x=30, y=4), may_invalidate)
        intent = Intent(name, True, "web", "browser", version=waiting.version)
        return self.signing.sign(waiting, intent).content


@pytest.fixture(scope="session")
def children():
    running = Children(PROGRAM, LIMITS)
    yield running
    running.end_idle(0)


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("seal") / "seal.p12"
    path.write_bytes(seal.generate("the operator's", SimulatedClock()()))
    return path


@pytest.fixture
def new_desk(tmp_path, children, certificate):
    desks = []

    def create(**options):
        desks.append(Desk(tmp_path, children, **{"pdf_certificate": certificate} | options))
        return desks[-1]

    yield create
    for desk in desks:
        desk.engine.dispose()


@pytest.fixture
def desk(new_desk):
    return new_desk()
