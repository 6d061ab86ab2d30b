-- Marks the table cells that hold a sentence, which CSS cannot tell from those that hold a number.
-- styles.scss gives them a least width, or a phone would show them one word to a line.
function Table(table)
  for _, body in ipairs(table.bodies) do
    for _, row in ipairs(body.body) do
      for _, cell in ipairs(row.cells) do
        if #pandoc.utils.stringify(cell.contents) > 40 then
          cell.classes:insert("prose")
        end
      end
    end
  end
  return table
end
