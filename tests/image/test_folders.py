from pathlib import Path

import pytest

from deciban.errors import DecibanError
from deciban.image.folders import read_labelled


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def listing(photos, folder):
    return [(str(Path(p.path).relative_to(folder)), p.label, p.product) for p in photos]


def test_sub_folders_label_their_photos_and_strays_are_passed_over(tmp_path):
    touch(
        tmp_path, "羽绒服/a.JPG", "羽绒服/sku/b.webp", "007/c.png", "007/Thumbs.db", "007/._c.png"
    )
    touch(tmp_path, "__MACOSX/007/c.png", ".trash/d.jpg", "loose.jpg", "007/@eaDir/c.jpg")
    (tmp_path / "007/again").symlink_to(tmp_path / "007")
    assert listing(read_labelled(tmp_path), tmp_path) == [
        ("007/c.png", "007", None),
        ("羽绒服/a.JPG", "羽绒服", None),
        ("羽绒服/sku/b.webp", "羽绒服", None),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nx/a.jpg,Coat\nb.jpg,Coat\n",
        "\ufeffCategory;File name;Price\r\nCoat;x\\a.jpg;1,5\r\n;;\r\ncoat ;b.jpg;2\r\n",
        'Spring range\t\n\nImage\tLabel\n"x/a.jpg"\tCoat\n\nb.jpg\tCOAT\n',
        "x/a.jpg, Coat\nb.jpg, Coat",
    ],
)
def test_labels_as_people_save_them(tmp_path, text):
    touch(tmp_path, "x/a.jpg", "b.jpg")
    (tmp_path / "labels.csv").write_bytes(text.encode())
    expected = [("x/a.jpg", "Coat", None), ("b.jpg", "Coat", None)]
    assert listing(read_labelled(tmp_path / "labels.csv"), tmp_path) == expected
    assert listing(read_labelled(tmp_path, tmp_path / "labels.csv"), tmp_path) == expected


def test_a_product_column_is_kept(tmp_path):
    (tmp_path / "labels.csv").write_text("sku,path,label\nA1,a.jpg,coat\n,b.jpg,hat\n")
    assert [photo.product for photo in read_labelled(tmp_path / "labels.csv")] == ["A1", None]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"one,two\na.jpg,coat\n", "header row"),
        (b"path,label\na.jpg,hats, straw\n", "line 2: a.jpg has more cells"),
        (b'path,label\na.jpg,"hat\nb.jpg,coat\n', "line 3 has a line break"),
        (b"path,label\na.jpg,\n", "line 2: a.jpg has no label"),
        ("path,label\na.jpg,大衣\n".encode("gbk"), "UTF-8"),
    ],
)
def test_unclear_labels_are_refused(tmp_path, contents, message):
    (tmp_path / "labels.csv").write_bytes(contents)
    with pytest.raises(DecibanError, match=message):
        read_labelled(tmp_path / "labels.csv")
