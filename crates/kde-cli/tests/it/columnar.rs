//! Parquet, as input and as output.

use std::fs::File;
use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use parquet::record::RowAccessor;
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::TypePtr;

use crate::{BIRDS, Folder, Run};

pub(crate) const WRITTEN_ELSEWHERE: [&[u8]; 4] = [
    include_bytes!("../tables/pyarrow.parquet"),
    include_bytes!("../tables/int96.parquet"),
    include_bytes!("../tables/polars.parquet"),
    include_bytes!("../tables/duckdb.parquet"),
];

/// The cells of each of those files.
const AS_CSV: &str = r#"x,y,note,zip,seen,single,big,price,day,at,clock,raw,list,lists,pos.a,pos.b
1.5,10,'=A1,02134,true,0.10000000149011612,18446744073709551615,-0.05,2024-02-29,2023-11-14T22:13:20.00000004,01:02:03.0004,0xff00,"[1.0, null]","[[1], [], [2, 3]]",1,q
-2.25,12,,10001,,,0,123.40,1969-12-31,1969-12-31T23:59:59.999999999,00:00:10,ab,[],[[4]],,
4.0,17," a,""b""
",94103,false,2.0,,,,,,,[2.0],[[5]],,r
"#;

fn rows(csv: &str) -> Vec<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(csv.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

/// A file of one column, in row groups of 30,000 rows.
fn one_column<T: DataType>(field: &str, cells: &[Option<T::T>]) -> Vec<u8> {
    let schema = parse_message_type(&format!("message m {{ optional {field}; }}")).unwrap();
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), Arc::default()).unwrap();
    for cells in cells.chunks(30_000) {
        let values: Vec<_> = cells.iter().flatten().cloned().collect();
        let levels: Vec<i16> = cells.iter().map(|cell| cell.is_some().into()).collect();
        let mut group = file.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<T>().write_batch(&values, Some(&levels), None).unwrap();
        column.close().unwrap();
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}

impl Folder {
    fn parquet(&self, name: &str) -> SerializedFileReader<File> {
        SerializedFileReader::new(File::open(self.path(name)).unwrap()).unwrap()
    }

    fn fields(&self, name: &str) -> Vec<TypePtr> {
        self.parquet(name).metadata().file_metadata().schema().get_fields().to_vec()
    }

    /// Each column's physical type.
    fn types(&self, name: &str) -> String {
        let types = self.fields(name).into_iter().map(|it| it.get_physical_type().to_string());
        types.collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn files_from_other_programs_give_their_values_and_the_same_result() {
    for file in WRITTEN_ELSEWHERE {
        let folder = Folder::with(AS_CSV).and("data.parquet", file);
        let expected = folder.run("density data.csv --columns x,y").numbers("density");
        for tables in ["data.parquet", "data.csv --at data.parquet", "data.parquet --decimal comma"]
        {
            let run = folder.run(&format!("density {tables} --columns x,y"));
            assert_eq!(run.numbers("density"), expected);
            let own = rows(&run.stdout).into_iter().map(|row| row[..row.len() - 2].to_vec());
            assert_eq!(own.collect::<Vec<_>>(), rows(AS_CSV));
        }
    }
    let rarer = Folder::with(include_bytes!("../tables/rarer.parquet"));
    let run = rarer.run("density data.csv --exclude whole");
    assert_eq!(run.numbers("x"), [0.5, 1.0, 2.0]);
    assert_eq!(run.column("uuid"), ["00000000-0000-0000-0000-000000000005", "", ""]);
    assert_eq!(run.column("utc"), ["2023-11-14T22:13:20.5Z", "1970-01-01T00:00:00Z", ""]);
    rarer.refuses("density data.csv", "the integer \"1000000000000000000000000000001\" would be");
}

#[test]
fn only_columns_of_a_numeric_type_are_used_by_default() {
    let folder = Folder::with(WRITTEN_ELSEWHERE[0]);
    folder.run("density data.csv --exclude single,big,price,pos.a").says("columns: x, y (3 rows)");
    folder.run("density data.csv --columns zip").says("columns: zip (3 rows)");
    folder.run("density data.csv --columns at").says("categories: at (2)");
}

#[test]
fn carried_columns_keep_their_types_and_values() {
    for file in WRITTEN_ELSEWHERE {
        let folder = Folder::with(file);
        let density = "density data.csv --columns single --drop-bad-rows";
        folder.run(&format!("{density} -o out.parquet")).says("bad rows dropped: 1");
        let (given, written) = (folder.fields("data.csv"), folder.fields("out.parquet"));
        assert_eq!(given, written[..written.len() - 2]);

        let again = folder.run("density out.parquet --columns single");
        let own = rows(&again.stdout).into_iter().map(|row| row[..row.len() - 2].to_vec());
        assert_eq!(own.collect::<Vec<_>>(), rows(&folder.run(density).stdout));
    }
}

#[test]
fn every_command_writes_what_it_would_as_csv() {
    let birds: String = BIRDS.split_inclusive('\n').step_by(6).collect();
    let folder = Folder::with(birds).and("none.csv", "wing_mm,mass_g\n");
    for (command, types) in [
        ("density --mass 0.5", "DOUBLE DOUBLE BYTE_ARRAY DOUBLE DOUBLE BOOLEAN"),
        ("density --grid 3", "DOUBLE DOUBLE DOUBLE DOUBLE"),
        ("density --columns 1 --between 70..", "DOUBLE DOUBLE DOUBLE"),
        ("bandwidth", "BYTE_ARRAY DOUBLE"),
        ("sample -n 5", "DOUBLE DOUBLE"),
        ("classify --label species", "DOUBLE DOUBLE BYTE_ARRAY BYTE_ARRAY DOUBLE DOUBLE DOUBLE"),
        ("cluster", "DOUBLE DOUBLE BYTE_ARRAY INT64 DOUBLE"),
        ("cluster --summary", "DOUBLE DOUBLE INT64 DOUBLE DOUBLE DOUBLE DOUBLE DOUBLE"),
        ("cluster --tree", "DOUBLE DOUBLE INT64 INT64 DOUBLE DOUBLE DOUBLE INT64"),
        ("cluster --contours", "DOUBLE DOUBLE INT64 INT64 BOOLEAN DOUBLE"),
        ("novelty", "DOUBLE DOUBLE BYTE_ARRAY DOUBLE DOUBLE BOOLEAN"),
        ("novelty --at none.csv", "DOUBLE DOUBLE DOUBLE DOUBLE BOOLEAN"),
    ] {
        let command = format!("{command} --bandwidth 2 data.csv");
        folder.run(&format!("{command} -o out.parquet"));
        assert_eq!(folder.types("out.parquet"), types, "{command}");

        let expected = rows(&folder.run(&command).stdout);
        let found: Vec<_> = folder.parquet("out.parquet").into_iter().map(Result::unwrap).collect();
        assert_eq!(found.len(), expected.len() - 1);
        for (row, cells) in found.iter().zip(&expected[1..]) {
            for (((name, field), cell), title) in row.get_column_iter().zip(cells).zip(&expected[0])
            {
                let found = field.to_string().replace('"', "");
                let is_same =
                    found == *cell || found.parse::<f64>().unwrap() == cell.parse::<f64>().unwrap();
                assert!(is_same && name == title, "{command}: {name} is {found}, not {cell}");
            }
        }
    }
}

#[test]
fn text_is_written_as_it_was_read() {
    let folder =
        Folder::with("id;x;note\n007;1,5;=A1\n008;2;\n").and("twice.csv", "x,n,n\n1,a,b\n2,c,d");
    folder.run("density data.csv -o out.parquet");
    let rows = folder.parquet("out.parquet").into_iter().map(|row| row.unwrap().to_string());
    let starts = ["{id: \"007\", x: 1.5, note: \"=A1\",", "{id: \"008\", x: 2.0, note: null,"];
    assert_eq!(rows.zip(starts).filter(|(row, start)| row.starts_with(start)).count(), 2);
    folder.refuses("density twice.csv -o out.parquet", "two are named \"n\"");

    let texts = one_column::<ByteArrayType>("binary x (STRING)", &[Some("1".into())]);
    Folder::with(texts).refuses("density data.csv", "no numeric column");
    let latin =
        one_column::<ByteArrayType>("binary x (STRING)", &[Some(ByteArray::from(vec![0xfc]))]);
    Folder::with(latin).refuses("density data.csv", "has text that is not UTF-8");
}

#[test]
fn a_saved_model_keeps_the_text_of_its_categories() {
    let cells = ["=u", " a", "=u", "b"].map(|text| Some(text.into()));
    let folder = Folder::with(one_column::<ByteArrayType>("binary x (STRING)", &cells));
    let fitted = folder.run("density data.csv --columns x --save model.kde");
    assert_eq!(folder.run("density model.kde").column("density"), fitted.column("density"));
    assert_eq!(folder.run("density model.kde").column("x")[0], "'=u");
    folder.run("density model.kde -o out.parquet");
    let first = folder.parquet("out.parquet").into_iter().next().unwrap().unwrap();
    assert_eq!(first.get_string(0).unwrap(), "=u");
}

#[test]
fn a_null_is_a_gap_and_a_long_file_is_streamed() {
    const ROWS: usize = 200_000;
    let cell = |row: usize| (row != 150_000).then_some(row as f64);
    let file = one_column::<DoubleType>("double x", &(0..ROWS).map(cell).collect::<Vec<_>>());
    let folder = Folder::with("x\n0\n1\n").and("at.parquet", file);
    let run = folder.run("density data.csv --at at.parquet");
    run.says("at.parquet: rows with gaps: 1, in x (1)");
    assert_eq!(run.numbers("density")[150_000], 1.0);

    let mut piped = folder.command("density data.csv --at - --drop-bad-rows -o out.parquet");
    let run = piped.stdin(File::open(folder.path("at.parquet")).unwrap()).output().unwrap();
    Run::from(run)
        .says("bad rows dropped: 1, the first at standard input, row 150001, column \"x\"");
    let written =
        folder.parquet("out.parquet").into_iter().map(|row| row.unwrap().get_double(0).unwrap());
    assert!(written.eq((0..ROWS).filter_map(cell)));

    Folder::with(one_column::<DoubleType>("double x", &[])).refuses("density data.csv", "no rows");
    let not_a_number = one_column::<DoubleType>("double x", &[Some(1.0), Some(f64::NAN)]);
    Folder::with(not_a_number).run("density data.csv --bandwidth 1").says("gaps: 1, in x (1)");
    let infinite = one_column::<DoubleType>("double x", &[Some(1.0), Some(f64::INFINITY)]);
    Folder::with(infinite).refuses("density data.csv", "row 2, column \"x\": \"inf\"");
}

#[test]
fn an_integer_that_a_float_would_round_is_refused() {
    let times = [0, 40, 100, 1000].map(|time| Some(1_700_000_000_000_000_000 + time));
    let folder =
        Folder::with("t\n1\n2\n").and("t.parquet", one_column::<Int64Type>("int64 t", &times));
    for command in ["density t.parquet", "density data.csv --at t.parquet"] {
        folder
            .refuses(command, "row 2, column \"t\": the integer \"1700000000000000040\" would be");
    }
}

#[test]
fn parquet_serves_as_a_sample_a_calibration_set_and_a_saved_model_s_rows() {
    let folder = Folder::with(BIRDS);
    folder.run("density data.csv --bandwidth 1 -o birds.parquet");
    let column = |command: &str, name| {
        folder.run(&format!("{command} --columns 1,2 --bandwidth 2")).column(name)
    };
    let classify = "--label species --weights density --save birds.kde";
    folder.run("density data.csv --bandwidth 1 -o birds.csv");
    let expected = column(&format!("classify birds.csv {classify}"), "p_robin");
    assert_eq!(column(&format!("classify birds.parquet {classify}"), "p_robin"), expected);
    assert_eq!(folder.run("classify birds.kde").column("p_robin"), expected);
    assert_eq!(
        column("novelty data.csv --calibration birds.parquet", "p_value"),
        column("novelty data.csv --calibration birds.csv", "p_value")
    );
}

#[test]
fn a_header_may_start_as_parquet_does() {
    Folder::with("PAR1,PAR2\n1,2\n3,5\n").run("density data.csv").says("columns: PAR1, PAR2");
}

#[test]
fn damage_that_makes_the_parquet_crate_panic_is_one_line_of_error() {
    let mut file = WRITTEN_ELSEWHERE[3].to_vec();
    file[98] = 0xff;
    let run = Folder::with(file).attempt("density data.csv --columns x,y");
    assert_eq!(run.stderr, "error: data.csv cannot be read as Parquet: it is damaged\n");
    assert_eq!(run.code, Some(1));
}
